// A step of a network: one operation on a batch's tensors.
#pragma once

#include "offload/net/statistics.h"

// The tensors in device memory.
typedef enum {
  NO_SLOT,
  BODY,
  WORK_A,
  WORK_B,
  WORK_C,
  BODY_BYTES, // the quantised inputs of layers in int8: the body, and any other
  WORK_BYTES,
  POLICY_BODY,
  LOGITS, // or the policy's queries and keys
  VALUE_SQUARES,
  VALUE,
  MOVES_LEFT_SQUARES,
  MOVES_LEFT,
  TOWER_EXPORTS, // the fused tower's results in the exported layers, one layer after another
  ACTIVATIONS,   // those of any body likewise, in fp32 and without padding
  SLOT_COUNT,
} Slot;

typedef enum {
  WRITE_PLANES,
  APPLY_LAYER,
  EXCITE,
  NORMALISE,
  ATTEND,
  QUANTISE,
  MEASURE,
  NORMALISE_SUMS, // only in the persistent kernel, where it ends a layer that has a norm
} Operation;

// How a layer shares a launch with other steps. The persistent kernel ignores this.
typedef enum {
  UNFUSED,
  WITH_ATTENTION,    // it runs in the launch of the next attention
  WITH_FEED_FORWARD, // its launch has the next two steps too
} Fusion;

typedef struct {
  Operation operation;
  Slot output, inputs[2];
  int rows;  // for each position
  int width; // of the output's rows
  Activation activation;
  Dtype output_dtype;
  int input_pitch; // of a layer, or of attention's second input
  PackedNorm norm; // the step itself, or what follows its layer
  bool int8;       // the layer is in int8
  Fusion fusion;
  Slot bytes;             // gets the result quantised, unless it is NO_SLOT
  const float *quantiser; // the parameters for that
  union {
    struct {
      int count, format;
    } planes;
    PackedLayer layer;
    SqueezeExcite se;
    AttentionShape attention;
    ChannelStatistics statistics;
  };
} Step;

// A step on one batch, with the addresses of its tensors.
typedef struct {
  Step step;
  void *output, *inputs[2]; // the input of WRITE_PLANES is the histories
  Quantiser quantiser;
  uint32_t positions;
  int rows;
} Task;

// The histories are not written.
static inline Task make_task(const Step *step, void *const slots[SLOT_COUNT],
                             const History *histories, uint32_t positions) {
  void *const first = step->operation == WRITE_PLANES ? (void *)histories : slots[step->inputs[0]];
  return (Task){*step,
                slots[step->output],
                {first, slots[step->inputs[1]]},
                {slots[step->bytes], step->quantiser},
                positions,
                (int)positions * step->rows};
}

INLINE AttentionBatch attention_batch(const Task *task) {
  const AttentionShape shape = task->step.attention;
  return (AttentionBatch){shape,
                          task->positions * shape.heads,
                          task->output,
                          task->inputs[0],
                          {task->quantiser, task->inputs[1], task->step.input_pitch}};
}

// A network on a device, as a list of steps over a few buffers.
#pragma once

#include "offload/net/kernels.h"

// Device allocations that are freed together.
typedef struct {
  const Device *device;
  void **blocks;
  size_t count, capacity;
  bool failed; // an allocation or a copy
} Pool;

// NULL, with `failed` set, if there is no room.
void *pool_alloc(Pool *pool, size_t bytes);
void pool_free(Pool *pool);

typedef enum {
  NO_SLOT,
  BODY,
  WORK_A,
  WORK_B,
  WORK_C,
  WORK_D,
  POLICY_BODY,
  LOGITS, // or the policy's queries
  POLICY_KEYS,
  VALUE,
  MOVES_LEFT,
  SLOT_COUNT,
} Slot;

typedef enum { WRITE_PLANES, APPLY_LAYER, EXCITE, NORMALISE, ATTEND } Operation;

typedef struct {
  Operation operation;
  Slot output, inputs[3];
  int rows; // for each position
  int width;
  Activation activation;
  bool fp32;
  union {
    int planes;
    PackedLayer layer;
    Excitation excitation;
    PackedNorm norm;
    AttentionShape attention;
  };
} Step;

typedef struct {
  const rk_net *net;
  Pool *pool;
  bool half;
  Step *steps;
  size_t step_count, step_capacity;
  size_t slot_bytes[SLOT_COUNT]; // for each position
  void *slots[SLOT_COUNT];
  HeadOutputs heads;
} Model;

// In plan.c: sends the weights to the device and lists the steps. Check `pool->failed` afterwards.
void plan_model(Pool *pool, const rk_net *net, bool half, Model *model);

// How a row of numbers is padded: each of its `groups` equal parts to `padded` numbers.
typedef struct {
  int groups, padded;
} Padding;

Padding padding_of(int numbers, int groups);

// These pack weights for the device. `input_width` is that of the layer's padded input channels.
PackedLayer pack_layer(Model *model, const Layer *layer, int input_width, Padding outputs);
Excitation pack_excitation(Model *model, const Residual *block);
PackedNorm pack_norm(Model *model, const Norm *norm, int channels, Padding padding,
                     const Embedding *gates);
float *pack_numbers(Model *model, const float *numbers, size_t count);

// Allocates the buffers for as many positions as fit, up to `most`, and returns that number.
uint32_t allocate_slots(Model *model, uint32_t most);

void run_model(const Model *model, const History *histories, uint32_t count);

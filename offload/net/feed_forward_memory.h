// The fused feed-forward kernel's team memory, and the copies that fill it. Included by
// feed_forward.h.
#pragma once

#include "offload/gemm/back_to_back.h"

#include "offload/net/block_norm.h"

enum {
  BODY_SLICES = BLOCK_N / SLICE_CHANNELS,
  CHUNK_SLICES = NARROW_N / SLICE_CHANNELS,

  // The stages of the hidden layer's weights for one chunk, and those of both layers.
  HIDDEN_STAGES = BODY_SLICES / STAGE_PARTS,
  CHUNK_STAGES = HIDDEN_STAGES + CHUNK_SLICES,

  // A chunk is stored while the one before it is multiplied, in a ring with one slice to spare.
  HIDDEN_SLICES = CHUNK_SLICES + 1,
  MAX_HIDDEN = STAGED_WEIGHTS ? MAX_FUSED_HIDDEN : BLOCK_N,
};

// The rows that have a number for each of a layer's outputs. All but the biases are for int8 alone,
// and the last two are those of the quantiser that follows the layer.
enum { BIASES, SCALES, MULTIPLIERS, ZERO_POINTS, LAYER_ROWS = MMA_INTEGER ? ZERO_POINTS + 1 : 1 };

// What follows the projection's GEMM, or the output layer's.
typedef struct {
  _Alignas(Vector) float numbers[LAYER_ROWS * BLOCK_N];
  float norm[UNGATED_ROWS * BLOCK_N];
} BranchParameters;

// Lives in team memory.
typedef struct {
  ResidentSlice body[BODY_SLICES]; // attention's output, and then x
  ResidentSlice hidden[HIDDEN_SLICES];
  BranchParameters branches[2];
  _Alignas(Vector) float hidden_numbers[LAYER_ROWS * MAX_HIDDEN];
  const MmaElement *sources[BODY_SLICES + MAX_HIDDEN / NARROW_N * CHUNK_STAGES][STAGE_PARTS];
} FeedForwardMemory;

// One team's state.
typedef struct {
  FusedFeedForward f;
  FeedForwardMemory *memory;
  WeightStream weights;
  int written, read; // the slices of the hidden layer's ring that are next
} TeamState;

INLINE int chunk_count(const FusedFeedForward *f) { return (int)((unsigned)f->hidden / NARROW_N); }

// The weights in one part of a block's stage. Their order is the projection, the first chunk's
// hidden layer, and then the hidden layer of each next chunk before the output layer of this one.
INLINE const MmaElement *stage_source(const FusedFeedForward *f, int stage, int part) {
  if (stage < BODY_SLICES) return slice_weights(f->weights[0], BLOCK_N, stage, part * NARROW_N);
  const int shifted =
      stage - BODY_SLICES + (stage < BODY_SLICES + HIDDEN_STAGES ? 0 : CHUNK_SLICES);
  const int chunk = shifted / CHUNK_STAGES, step = shifted % CHUNK_STAGES;
  if (step < HIDDEN_STAGES && chunk < chunk_count(f))
    return slice_weights(f->weights[1], BLOCK_N, step * STAGE_PARTS + part, chunk * NARROW_N);
  const int slice = chunk < chunk_count(f) ? step - HIDDEN_STAGES : step;
  return slice_weights(f->weights[2], f->hidden, (chunk - 1) * CHUNK_SLICES + slice,
                       part * NARROW_N);
}

// Starts the copies of attention's output for a block. Past the last row they are zeros.
INLINE void fetch_attention(const TeamState *t, int block_row) {
  const unsigned thread = reread_team_thread();
  const Dtype dtype = MMA_INTEGER ? DTYPE_INT8 : DTYPE_FP16;
  GPU_UNROLL
  for (unsigned i = 0; i < OWN_COPIES; i++) {
    const unsigned item = thread + i * TEAM_THREADS;
    const int row = copy_row(item), k = copy_channel(item);
    const char *const from =
        (const char *)t->f.attention +
        ((size_t)(block_row + row) * t->f.pitch + k * MMA_PACKING) * dtype_size(dtype);
    const bool valid = block_row + row < t->f.rows;
    MmaVector *const to = tile_vector(slice_tile(t->memory->body, 0), row, k);
    UNROLL
    for (int slice = 0; slice < BODY_SLICES; slice++)
      copy_operand(to + slice * BLOCK_M * SLICE_VECTORS,
                   from + slice * SLICE_K * element_bytes(dtype), dtype, valid);
  }
  ASYNC_COPY_COMMIT();
}

INLINE void copy_floats(float *to, const float *from, int count) {
  NO_UNROLL
  for (int i = 4 * (int)reread_team_thread(); i < count; i += 4 * TEAM_THREADS)
    async_copy(to + i, from + i, true);
}

// The LAYER_ROWS rows of layer number `layer`, which has `n` outputs.
INLINE void copy_numbers(const FusedFeedForward *f, int layer, int n, float *to, int pitch) {
  UNROLL
  for (int row = 0; row < LAYER_ROWS; row++) {
    const float *const two = row < MULTIPLIERS ? f->biases[layer] : f->quantisers[layer];
    if (row < MULTIPLIERS || two) copy_floats(to + row * pitch, two + row % 2 * n, n);
  }
}

// Starts to copy the layers' biases and scales, and the norms' parameters to team memory, and lists
// the weights' stages there.
INLINE void stage_parameters(const FusedFeedForward *f, int stages, FeedForwardMemory *memory) {
  UNROLL
  for (int branch = 0; branch < 2; branch++) {
    copy_numbers(f, 2 * branch, BLOCK_N, memory->branches[branch].numbers, BLOCK_N);
    copy_floats(memory->branches[branch].norm, f->norms[branch], UNGATED_ROWS * BLOCK_N);
  }
  copy_numbers(f, 1, f->hidden, memory->hidden_numbers, MAX_HIDDEN);
  for (int i = team_thread(); i < stages * STAGE_PARTS; i += TEAM_THREADS)
    memory->sources[i / STAGE_PARTS][i % STAGE_PARTS] =
        stage_source(f, i / STAGE_PARTS, i % STAGE_PARTS);
}

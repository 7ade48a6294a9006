// The two GEMMs of one attention head over 64 squares:
//
//   scores[64][64] += Q * K^T           output[64][head size] = P * V
//
// A group of threads takes GROUP_M rows of both, so a row's scores are in the registers of one
// warp, where the caller turns them into probabilities, P. The head's channels are taken STEP_K at
// a time, so a head may have any size. Q and P are the A operands. K and V are the B operands,
// which are put into team memory in the order of packed weights.
//
// The file that includes this one defines MMA_DTYPE_BITS.
#pragma once

#define MMA_MAX_N 32
#include "offload/platform/mma/mma.h"

enum {
  CONCURRENT_HEADS = MMA_UNITS ? 2 : 1, // in a team, as many as fit in 48 KB
  HEAD_THREADS = TEAM_THREADS / CONCURRENT_HEADS,
  HEAD_GROUPS = HEAD_THREADS / MMA_THREADS,
  GROUP_M = HEAD_GROUPS > 64 ? 1 : 64 / HEAD_GROUPS, // the groups past the 64th only copy
  GROUP_N = 32,
  SLICE_K = 32,
};

#include "offload/gemm/group_tile.h"

enum {
  SLICE_VECTORS = STEP_K / VECTOR_SIZE, // in a row
  OWN_COPIES = 64 * SLICE_VECTORS / HEAD_THREADS,

  // In vectors. The padding spreads a column over the memory banks.
  QUERY_PITCH = SLICE_VECTORS + 1,
  PROBABILITY_PITCH = 64 / VECTOR_SIZE + 1,
};

// Lives in team memory. The keys and the values are in two parts, of 32 squares each.
typedef struct {
  MmaVector queries[64 * QUERY_PITCH], probabilities[64 * PROBABILITY_PITCH];
  _Alignas(Vector) MmaElement keys[2][STEP_WEIGHTS], values[2][STEP_WEIGHTS];
} HeadMemory;

INLINE SharedTile row_major_tile(const MmaVector *first, int pitch) {
  return (SharedTile){first, 0, pitch, 8 * pitch, 64 * pitch, .k_stride = 1};
}

// The first row of this thread's group, which is past 63 if the group has none.
INLINE int group_row(void) {
  return (int)(reread_team_thread() % HEAD_THREADS / MMA_THREADS * GROUP_M);
}

// The square, and the first channel within a slice, of this thread's copy number `i`.
INLINE unsigned copy_item(int i) { return reread_team_thread() % HEAD_THREADS + i * HEAD_THREADS; }
INLINE unsigned copy_square(int i) { return copy_item(i) / SLICE_VECTORS; }
INLINE unsigned copy_channel(int i) { return copy_item(i) % SLICE_VECTORS * VECTOR_SIZE; }

// These three store copy number `i` of a slice.
INLINE void store_queries(HeadMemory *memory, int i, MmaVector vector) {
  *tile_vector(row_major_tile(memory->queries, QUERY_PITCH), copy_square(i), copy_channel(i)) =
      vector;
}

INLINE void store_keys(HeadMemory *memory, int i, MmaVector vector) {
  MmaElement *const first =
      &memory->keys[copy_square(i) / 32][panel_index(copy_channel(i), copy_square(i) % 32)];
  UNROLL
  for (int e = 0; e < VECTOR_SIZE; e++) first[panel_index(e, 0)] = vector[e];
}

INLINE void store_values(HeadMemory *memory, int i, MmaVector vector) {
  MmaElement *const first =
      &memory->values[copy_square(i) / 32][panel_index(copy_square(i) % 32, copy_channel(i))];
  UNROLL
  for (int e = 0; e < VECTOR_SIZE; e++) first[panel_index(0, e)] = vector[e];
}

// d += this group's rows of a[][first_k .. first_k + STEP_K] * b
INLINE void multiply_rows(Accumulators *d, SharedTile a, unsigned first_k, const MmaElement *b) {
  for (int n = 0; n < GROUP_N / PASS_COLUMNS; n++) {
    const StepWeights weights =
        fetch_weights(b + panel_index(0, n * PASS_COLUMNS), true, PASS_COLUMNS);
    for (int m = 0; m < GROUP_M / PASS_ROWS; m++) {
      RegisterTile tile = d->passes[m][n];
      multiply_step(&tile, tile_from_row(a, group_row() + m * PASS_ROWS), first_k, &weights, 0);
      d->passes[m][n] = tile;
    }
  }
}

// Adds the slice that is in team memory to the scores for keys 0 to 31, and for keys 32 to 63.
INLINE void multiply_queries_by_keys(const HeadMemory *memory, Accumulators scores[2]) {
  GPU_UNROLL
  for (int part = 0; part < 2; part++)
    multiply_rows(&scores[part], row_major_tile(memory->queries, QUERY_PITCH), 0,
                  memory->keys[part]);
}

INLINE void store_probabilities(HeadMemory *memory, int row, int key, Vector probabilities) {
  *tile_vector(row_major_tile(memory->probabilities, PROBABILITY_PITCH), row, key) =
      to_operand(probabilities, DTYPE_FP32);
}

// The output's channels for the slice of values that is in team memory. A group reads only the
// probabilities that it stored itself, so a warp barrier after those stores is enough.
INLINE void multiply_probabilities_by_values(const HeadMemory *memory, Accumulators *output) {
  *output = (Accumulators){0};
  GPU_UNROLL
  for (int part = 0; part < 2; part++)
    multiply_rows(output, row_major_tile(memory->probabilities, PROBABILITY_PITCH), part * 32,
                  memory->values[part]);
}

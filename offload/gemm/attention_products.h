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

  // In vectors. A square's row has its scores, its queries, and its keys and values if the family
  // can load B from a tile. The padding puts the eight vectors that are accessed together in
  // different banks. They are a column of a rank. With such a family they may also be a column of
  // two rows in each of four ranks (the keys), or four neighbours in each of two rows (the stores).
  SCORE_ROW_VECTORS = 64 / VECTOR_SIZE,
  ROW_PITCH = SCORE_ROW_VECTORS + (MMA_B_FROM_TILE ? 3 : 1) * SLICE_VECTORS + !MMA_B_FROM_TILE,
  PAIR_PADDING = MMA_B_FROM_TILE,
  RANK_PITCH = 8 * ROW_PITCH + 9 * PAIR_PADDING,
};

// The scores are smolgen's at first, and then the probabilities.
typedef enum { QUERIES, KEYS, VALUES, SCORES } Operand;

// Lives in team memory. It has one slice of the queries, of the keys and of the values.
typedef struct {
  MmaVector rows[8 * RANK_PITCH];

  // Keys and values that are not in the rows, as packed weights, with a step for each 32 squares.
  _Alignas(Vector) MmaElement packed[2][2][MMA_B_FROM_TILE ? 1 : STEP_WEIGHTS];
} HeadMemory;

INLINE SharedTile operand_tile(const HeadMemory *memory, Operand which) {
  const int first = which == SCORES ? 0 : SCORE_ROW_VECTORS + (int)which * SLICE_VECTORS;
  return (SharedTile){memory->rows + first,        0, ROW_PITCH, RANK_PITCH, .k_stride = 1,
                      .pair_padding = PAIR_PADDING};
}

// The step of packed keys or values that has a square.
INLINE MmaElement *packed_step(const HeadMemory *memory, Operand which, unsigned square) {
  return (MmaElement *)memory->packed[which - KEYS][square / STEP_K];
}

// The first row of this thread's group, which is past 63 if the group has none.
INLINE int group_row(void) {
  return (int)((unsigned)team_thread() % HEAD_THREADS / MMA_THREADS * GROUP_M);
}

// The square, and the first column within a slice, of this thread's copy number `i`.
INLINE unsigned copy_item(int i) { return reread_team_thread() % HEAD_THREADS + i * HEAD_THREADS; }
INLINE unsigned copy_square(int i) { return copy_item(i) / SLICE_VECTORS; }
INLINE unsigned copy_column(int i) { return copy_item(i) % SLICE_VECTORS * VECTOR_SIZE; }

// Whether an operand's vectors stay whole in team memory, so that they can be copied there as
// bytes.
INLINE bool is_tile(Operand which) {
  return MMA_B_FROM_TILE || which == QUERIES || which == SCORES;
}

INLINE void store_operand(HeadMemory *memory, Operand which, unsigned square, unsigned column,
                          MmaVector vector) {
  if (is_tile(which)) {
    *tile_vector(operand_tile(memory, which), square, column) = vector;
    return;
  }
  MmaElement *const first =
      packed_step(memory, which, square) +
      (which == KEYS ? panel_index(column, square % STEP_K) : panel_index(square % STEP_K, column));
  UNROLL
  for (int e = 0; e < VECTOR_SIZE; e++)
    first[which == KEYS ? panel_index(e, 0) : panel_index(0, e)] = vector[e];
}

// The keys or the values of the 32 squares from `square` on, for the pass that starts at their
// column `n`.
INLINE StepWeights fetch_operand(const HeadMemory *memory, Operand which, unsigned square,
                                 unsigned n) {
  if (!MMA_B_FROM_TILE)
    return fetch_weights(packed_step(memory, which, square) + panel_index(0, n), true,
                         PASS_COLUMNS);
  StepWeights b = {.columns = PASS_COLUMNS};
  UNROLL
  for (unsigned k = 0; k < STEP_K; k += MMA_K) {
    const SharedTile rows =
        tile_from_row(operand_tile(memory, which), square + (which == KEYS ? 0 : k));
    b.fragments[k / MMA_K][0] =
        mma_load_b_tile(tile_from_k(rows, which == KEYS ? k : 0), which == KEYS);
  }
  return b;
}

// Adds one step of Q * K^T or of P * V to this group's rows. `b` is KEYS or VALUES.
INLINE void multiply_rows(Accumulators *d, SharedTile a, const HeadMemory *memory, Operand b,
                          unsigned square) {
  for (int n = 0; n < GROUP_N / PASS_COLUMNS; n++) {
    const StepWeights weights = fetch_operand(memory, b, square, n * PASS_COLUMNS);
    for (int m = 0; m < GROUP_M / PASS_ROWS; m++) {
      RegisterTile tile = d->passes[m][n];
      multiply_step(&tile, tile_from_row(a, group_row() + m * PASS_ROWS), b == KEYS ? 0 : square,
                    &weights, 0);
      d->passes[m][n] = tile;
    }
  }
}

// Adds the slice that is in team memory to the scores for keys 0 to 31, and for keys 32 to 63.
INLINE void multiply_queries_by_keys(const HeadMemory *memory, Accumulators scores[2]) {
  GPU_UNROLL
  for (int part = 0; part < 2; part++)
    multiply_rows(&scores[part], operand_tile(memory, QUERIES), memory, KEYS, part * 32);
}

// The output's channels for the slice of values that is in team memory. A group reads only the
// probabilities that it stored itself, so a warp barrier after those stores is enough.
INLINE void multiply_probabilities_by_values(const HeadMemory *probabilities,
                                             const HeadMemory *values, Accumulators *output) {
  *output = (Accumulators){0};
  GPU_UNROLL
  for (int part = 0; part < 2; part++)
    multiply_rows(output, operand_tile(probabilities, SCORES), values, VALUES, part * 32);
}

// A thread's vector number `j` in its own row number `i` of that output, times `factor`.
INLINE Vector output_vector(const Accumulators *output, int i, int j, float factor) {
  const MmaVector own = to_operand(get_accumulators(output, i, j) * factor, DTYPE_FP32);
  return __builtin_convertvector(mma_order_columns(own), Vector);
}

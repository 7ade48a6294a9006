// The layer norm of rows that are still in a GEMM's accumulators, where a block has whole rows.
#pragma once

#include "offload/gemm/pipeline_shape.h"

enum {
  NORM_UNROLL = OWN_VECTORS,
  NORM_STORE_UNROLL = OWN_VECTORS
}; // fully, since the row is in registers
#include "offload/net/norm.h"

enum { FUSES_NORM = GROUP_N == BLOCK_N };

// Copies a norm's parameters to team memory. The GEMM's barriers come before their first use.
INLINE PackedNorm stage_norm(PackedNorm norm, float *memory) {
  if (!FUSES_NORM) return (PackedNorm){0};
  for (int i = team_thread(); norm.channels > 0 && i < BLOCK_N; i += TEAM_THREADS) {
    UNROLL
    for (int row = 0; row < UNGATED_ROWS; row++)
      memory[row * BLOCK_N + i] = i < norm.width ? norm.parameters[row * norm.width + i] : 0;
  }
  return (PackedNorm){memory, BLOCK_N, norm.channels, norm.epsilon};
}

// `row` is a thread's share of a whole row, and `column` that of its first vector.
INLINE RowShare block_row_share(Vector *row, int column, bool unpadded) {
  return (RowShare){row,    DTYPE_FP32,    OWN_VECTORS,      VECTOR_SIZE,
                    column, VECTOR_STRIDE, MMA_COLUMN_LANES, unpadded};
}

INLINE void normalise_row(PackedNorm norm, Vector *row, int column, bool unpadded) {
  const RowShare share = block_row_share(row, column, unpadded);
  layer_norm(norm, &share, 1, (Quantiser){0});
}

// The layer norm of one row, which lanes of a warp share. norm.c applies it to rows in device
// memory, and layer.h to rows that are still in a GEMM's accumulators.
//
// The file that includes this one defines the constant NORM_UNROLL, for the loops over a row.
#pragma once

#include "offload/net/quantise.h"
#include "offload/platform/simt/lanes.h"
#include "offload/platform/simt/numbers.h"

// A thread's share of a row: `count` vectors. Number i is at values[i * stride], and holds the
// channels from column + i * column_stride on.
typedef struct {
  void *values;
  Dtype dtype;
  int count, stride;
  int column, column_stride;
  int lane_mask; // the bits of the lane number in which the row's lanes differ; a constant
  bool unpadded; // so it needs no mask; a constant
} RowShare;

INLINE Vector row_vector(RowShare row, int i) {
  return load_vector(row.values, (size_t)i * row.stride, row.dtype);
}

// The rows of PackedNorm.parameters.
enum { NORM_MASK, NORM_GAMMAS, NORM_BETAS, NORM_GATES, UNGATED_ROWS = NORM_GATES };

INLINE Vector norm_parameter(PackedNorm norm, int which, RowShare row, int i) {
  if (which == NORM_MASK && row.unpadded) return (Vector){0} + 1;
  return load_vector(norm.parameters, which * norm.width + row.column + i * row.column_stride,
                     DTYPE_FP32);
}

// Normalises the row in place. Only the gates and the quantiser need the row's `number`.
INLINE void layer_norm(PackedNorm norm, RowShare row, unsigned number, Quantiser quantiser) {
  const int square = (int)(number % 64);
  float mean = 0, scale = 1;
  if (norm.channels > 0) {
    const float per_channel = fast_divide(1, (float)norm.channels);
    Vector sum = {0}, squares = {0};
#pragma GCC unroll(NORM_UNROLL)
    for (int i = 0; i < row.count; i++)
      sum += row_vector(row, i) * norm_parameter(norm, NORM_MASK, row, i);
    mean = lanes_sum(vector_sum(sum), row.lane_mask) * per_channel;
#pragma GCC unroll(NORM_UNROLL)
    for (int i = 0; i < row.count; i++) {
      const Vector centred = (row_vector(row, i) - mean) * norm_parameter(norm, NORM_MASK, row, i);
      squares += centred * centred;
    }
    const float variance = lanes_sum(vector_sum(squares), row.lane_mask) * per_channel;
    scale = fast_rsqrt(variance + norm.epsilon);
  }
  // Clang does not unroll a loop of unknown length around the quantiser's inline assembly.
  for (int first = 0; first < row.count; first += NORM_UNROLL) {
    UNROLL
    for (int step = 0; step < NORM_UNROLL; step++) {
      const int i = first + step;
      if (i >= row.count) continue;
      Vector y = (row_vector(row, i) - mean) * scale * norm_parameter(norm, NORM_GAMMAS, row, i) +
                 norm_parameter(norm, NORM_BETAS, row, i);
      if (norm.gated)
        y = y * norm_parameter(norm, NORM_GATES + 2 * square, row, i) +
            norm_parameter(norm, NORM_GATES + 2 * square + 1, row, i);
      store_vector(row.values, (size_t)i * row.stride, row.dtype, y);
      if (quantiser.bytes)
        store_quantised(quantiser, norm.width, number, row.column + i * row.column_stride, y);
    }
  }
}

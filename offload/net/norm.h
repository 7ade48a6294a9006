// The layer norm of rows which lanes of a warp share. norm.c applies it to rows in device
// memory, block_norm.h to rows that are still in a GEMM's accumulators, and layer_fp16.c to those
// sums once they are stored.
//
// The file that includes this one defines the constants NORM_UNROLL and NORM_STORE_UNROLL, for the
// loops that read a row and the one that writes it.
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
  int lane_mask;   // the bits of the lane number in which the row's lanes differ; a constant
  bool unpadded;   // so it needs no mask; a constant
  unsigned number; // of the row, for the gates and the quantiser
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

// The rows that a thread can take together. They share their loads of the parameters.
enum { MAX_NORM_ROWS = 4 };

// Finds each row's mean, and the inverse of its deviation.
INLINE void measure_rows(PackedNorm norm, const RowShare *rows, int count, float *means,
                         float *scales) {
  const RowShare first = rows[0];
  const float per_channel = fast_divide(1, (float)norm.channels);
  Vector sums[MAX_NORM_ROWS] = {0}, squares[MAX_NORM_ROWS] = {0};
#pragma GCC unroll(NORM_UNROLL)
  for (int i = 0; i < first.count; i++) {
    UNROLL
    for (int r = 0; r < count; r++)
      sums[r] += row_vector(rows[r], i) * norm_parameter(norm, NORM_MASK, first, i);
  }
  UNROLL
  for (int r = 0; r < count; r++)
    means[r] = lanes_sum(vector_sum(sums[r]), first.lane_mask) * per_channel;
#pragma GCC unroll(NORM_UNROLL)
  for (int i = 0; i < first.count; i++) {
    const Vector mask = norm_parameter(norm, NORM_MASK, first, i);
    UNROLL
    for (int r = 0; r < count; r++) {
      const Vector centred = (row_vector(rows[r], i) - means[r]) * mask;
      squares[r] += centred * centred;
    }
  }
  UNROLL
  for (int r = 0; r < count; r++)
    scales[r] =
        fast_rsqrt(lanes_sum(vector_sum(squares[r]), first.lane_mask) * per_channel + norm.epsilon);
}

// Writes vector number `i` of each row. All are read first, so a row may be given twice.
INLINE void normalise_vectors(PackedNorm norm, const RowShare *rows, int count, int i,
                              const float *means, const float *scales, Quantiser quantiser) {
  const RowShare first = rows[0];
  Vector y[MAX_NORM_ROWS];
  UNROLL
  for (int r = 0; r < count; r++) {
    const int gates = NORM_GATES + 2 * (int)(rows[r].number % 64);
    y[r] = (row_vector(rows[r], i) - means[r]) * scales[r] *
               norm_parameter(norm, NORM_GAMMAS, first, i) +
           norm_parameter(norm, NORM_BETAS, first, i);
    if (norm.gated)
      y[r] =
          y[r] * norm_parameter(norm, gates, first, i) + norm_parameter(norm, gates + 1, first, i);
  }
  if (quantiser.bytes) {
    const QuantiserColumns columns =
        quantiser_columns(quantiser, norm.width, first.column + i * first.column_stride);
    UNROLL
    for (int r = 0; r < count; r++) store_quantised(columns, rows[r].number, y[r]);
  }
  UNROLL
  for (int r = 0; r < count; r++)
    store_vector(rows[r].values, (size_t)i * first.stride, first.dtype, y[r]);
}

// Normalises `count` rows in place, a constant. They differ only in their values and numbers.
INLINE void layer_norm(PackedNorm norm, const RowShare *rows, int count, Quantiser quantiser) {
  float means[MAX_NORM_ROWS] = {0}, scales[MAX_NORM_ROWS] = {1, 1, 1, 1};
  if (norm.channels > 0) measure_rows(norm, rows, count, means, scales);
#pragma GCC unroll(NORM_STORE_UNROLL)
  for (int i = 0; i < rows[0].count; i++)
    normalise_vectors(norm, rows, count, i, means, scales, quantiser);
}

// The layout of a weight matrix in device memory.
//
// Every MATRIX_STEP columns are a panel, which is a run of squares of MATRIX_STEP rows. A
// convolution has a square for each tap, before it goes on to its next inputs, so a product reads a
// panel from end to end. Each form of a product chooses the order inside a square.
#pragma once

#include "offload/platform/numbers.h"

enum { MATRIX_STEP = 32, SQUARE_WEIGHTS = MATRIX_STEP * MATRIX_STEP };

// The row that holds one tap of input `k`.
INLINE int weight_row(int taps, int tap, int k) {
  return (k / MATRIX_STEP * taps + tap) * MATRIX_STEP + k % MATRIX_STEP;
}

// Where the square that holds a weight begins, in a matrix of `height` rows.
INLINE size_t weight_square(int height, int row, int column) {
  return ((size_t)(column / MATRIX_STEP) * height + row - row % MATRIX_STEP) * MATRIX_STEP;
}

// The plain forms' order inside a square.
INLINE int plain_weight_index(int k, int column) { return k * MATRIX_STEP + column; }

// The plain forms keep an fp16 weight as a float.
INLINE void store_weight(void *weights, size_t index, bool half, bool units, float value) {
  store_number(weights, index, half && units, half ? (float)(Half)value : value);
}

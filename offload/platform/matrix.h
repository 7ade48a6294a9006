// The team-level matrix product: sums[row][column] = sum over k of input[row][k] *
// weights[k][column], all in device memory. With nine taps it is a 3x3 convolution, where each 64
// rows are an 8x8 board.
//
// A team makes one block of sums, in the way of matrix_parts.h or, for fp16 on sm_90a, of
// matrix_wgmma.h. The product owns its staging, and the order in which it keeps the weights.
#pragma once

#include "offload/platform/tiles.h"

typedef struct {
  const void *input;      // [rows][depth]
  const void *weights;    // from matrix_store_weight
  int rows, depth, width; // the last two are multiples of MATRIX_STEP
  int taps;               // 1 or 9
  const void *addend;     // [rows][width], added to the sums; or NULL. The sink may overwrite it
  int gap;                // unused numbers after each row of the input
} Product;

// Receives the finished sums of `row`, from `column` on.
typedef void (*RunSink)(const void *context, int row, int column, Run sums);

INLINE Run addend_run(const Product *product, bool half, int row, int column) {
  if (!product->addend) return (Run){0};
  return load_run(product->addend, (size_t)row * product->width + column, half);
}

#include "offload/platform/matrix_parts.h"

#if NVIDIA_WGMMA
#include "offload/platform/matrix_wgmma.h"
#else
enum { HALF_ROWS = MATRIX_ROWS, HALF_COLUMNS = MATRIX_COLUMNS, HALF_TEAMS = 2 };
typedef PartsStage HalfStage;

INLINE int half_weight_index(int k, int column) {
  return MATRIX_FORM(true, weight_index, k, column);
}

INLINE void half_block(const Product *product, int block, HalfStage *stage, RunSink sink,
                       const void *context) {
  parts_block(product, true, block, stage, sink, context);
}
#endif

enum { MATRIX_UNITS = PART_UNITS || NVIDIA_WGMMA };

// Lives in team memory. A kernel for one precision needs only that member.
typedef union {
  PartsStage floats;
  HalfStage halves;
} MatrixStage;

INLINE MatrixShapes matrix_shapes(void) {
  const int channels = HAS_TILES ? BUFFER_CHANNELS : 0;
  return (MatrixShapes){{{MATRIX_ROWS, MATRIX_COLUMNS}, {HALF_ROWS, HALF_COLUMNS}},
                        {KEPT_HALF ? 0 : channels, channels},
                        MATRIX_UNITS};
}

INLINE int matrix_blocks(int rows, int width, Cell block) {
  return (rows + block.row - 1) / block.row * ((width + block.column - 1) / block.column);
}

// Stores one weight of a matrix of `height` rows. Each takes at most a float's room.
INLINE void matrix_store_weight(void *weights, bool half, int height, int row, int column,
                                float value) {
  const int k = row % MATRIX_STEP, place = column % MATRIX_STEP;
  const size_t index = weight_square(height, row, column) +
                       (half ? half_weight_index(k, place) : plain_weight_index(k, place));
  store_weight(weights, index, half, MATRIX_UNITS, value);
}

// Makes one block and hands its sums to `sink`. The whole team calls it, with a constant `half`.
INLINE void matrix_block(const Product *product, bool half, int block, void *stage, RunSink sink,
                         const void *context) {
  if (half)
    half_block(product, block, stage, sink, context);
  else
    parts_block(product, false, block, stage, sink, context);
}

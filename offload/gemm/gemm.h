// What the host knows of a GEMM kernel. Its shape depends on the matrix instructions of the
// device's image, so the host asks the device.
//
// A layer is C[m][n] = A[m][k] * B[k][n]: a row of A for each square or position, its input
// channels along k, and the weights in B. A 3x3 convolution is an implicit GEMM: the sum over nine
// taps of such products, where each 64 rows of A are a board, and each tap reads them shifted by a
// square.
#pragma once

#include "offload/platform/runtime/device.h"
#include "offload/platform/simt/dtype.h"

// Channels, and so k and n, are padded with zeros to a multiple of the first. In int8, k is padded
// to a multiple of the second, where only the weights need be zeros.
enum { CHANNEL_MULTIPLE = 32, INT8_K_MULTIPLE = 64 };

typedef struct {
  int block_m, block_n; // the part of C that a team computes at once; block_m is 0 if it cannot
  int slice_k;          // packed weights have k padded to a multiple of this, and n to block_n
  int element_bytes;    // of a packed weight
  bool whole_unit;      // a team takes a whole multiprocessor
  bool whole_rows;      // the epilogue gets all block_n columns of a row in one warp
  bool staged_weights;  // the weights pass through team memory, as the fused encoder kernels need
  bool has_pairs;       // two teams of the fused tower can share a board
  int a_offset;         // MMA_A_OFFSET
  int narrow_widths;    // the layer kernel's blocks can be 32 * i wide, for each bit i from 1 to 7
} GemmShape;

// The number of sequences of blocks that a GEMM is divided into, for so many teams: a multiple of
// the columns of blocks. Each team takes one, unless there are fewer teams.
static inline int count_sequences(int down, int across, int teams) {
  const int most = teams > across ? teams / across : 1;
  return (down < most ? down : most) * across;
}

// The teams that can each compute a sequence at the same time.
static inline int gemm_teams(const Device *device, GemmShape shape) {
  return shape.whole_unit ? device->card.units : device->teams;
}

// Weights in device memory as a network's file has them: [outputs][inputs][taps], in fp32. For
// int8 they are whole numbers.
typedef struct {
  const float *weights;
  int outputs, inputs, taps;
  int groups; // equal parts of the outputs, each padded on its own
} RawWeights;

// A layer in device memory, in the order that one kernel reads.
typedef struct {
  void *weights;
  float *biases; // [n]; in int8, followed by the scale of each column's sums
  int k, n, taps;
  int zero_point; // in int8, the byte that a convolution reads beyond the board's edge
} PackedLayer;

// Each instance of a kernel has one of these, from instance.h.
typedef struct {
  GemmShape (*shape)(const Device *device);

  // Fills the weights of `packed`, which start as zeros, with those of `raw` rounded to a dtype.
  void (*pack)(const Device *device, RawWeights raw, Dtype dtype, const PackedLayer *packed);
} GemmInstance;

INLINE int divide_up(int count, int unit) { return (count + unit - 1) / unit; }

// The columns that count in each panel of a layer with `n` outputs. Where the family has narrower
// tiles, the layer is divided evenly among its panels, which then take the narrowest that serves.
INLINE int narrowest_panel(int n, int panel_n, int narrow_widths) {
  const int panels = divide_up(n, panel_n);
  int width = panel_n;
  UNROLL
  for (int i = 7; i > 0; i--)
    if (narrow_widths >> i & 1 && n <= i * CHANNEL_MULTIPLE * panels) width = i * CHANNEL_MULTIPLE;
  return width;
}

static inline size_t packed_bytes(const PackedLayer *layer, GemmShape shape) {
  return (size_t)shape.element_bytes * layer->taps * divide_up(layer->k, shape.slice_k) *
         shape.slice_k * divide_up(layer->n, shape.block_n) * shape.block_n;
}

// A dense layer in fp32 on one input vector, for squeeze-excitation and the heads' last layers.
#pragma once

#include "offload/net/kernels.h"
#include "offload/platform/simt/lanes.h"
#include "offload/platform/simt/numbers.h"

// How many loads of weights a thread has in flight. A kernel with registers to spare asks for more.
#ifndef SMALL_LOADS
#define SMALL_LOADS 4
#endif

typedef float Float4 __attribute__((vector_size(4 * sizeof(float)), may_alias));

// The part of a layer that one call computes. All but `first`, `stride` and `pitch` are constants.
typedef struct {
  int first, stride, count; // at most three outputs: the first, and each `stride` after it
  int rows, pitch;          // at most two inputs, which are so many numbers apart
  int lanes; // so many call it together, evenly spaced in their warp, and divide the inputs
} SmallPart;

// `outputs` is [row][output].
INLINE void apply_small(SmallLayer layer, const float *input, SmallPart part, float *outputs) {
  const int vectors = (int)((unsigned)layer.inputs / 4), spacing = LANES / part.lanes;
  const int unroll = divide_up(SMALL_LOADS, part.lanes > 4 ? 2 * part.count : part.count);
  const Float4 *const weights = (const Float4 *)layer.weights + part.first;
  float biases[3];
  Float4 sums[2][3] = {0};
  UNROLL
  for (int i = 0; i < part.count; i++)
    biases[i] = layer.weights[layer.inputs * layer.outputs + part.first + i * part.stride];
  NO_UNROLL
  for (int start = lane_index() / spacing; start < vectors; start += unroll * part.lanes) {
    UNROLL
    for (int step = 0; step < unroll; step++) {
      const int wanted = start + step * part.lanes, at = wanted < vectors ? wanted : start;
      UNROLL
      for (int row = 0; row < part.rows; row++) {
        const Float4 x = ((const Float4 *)(input + row * part.pitch))[at] * (float)(at == wanted);
        UNROLL
        for (int i = 0; i < part.count; i++)
          sums[row][i] += weights[at * layer.outputs + i * part.stride] * x;
      }
    }
  }
  UNROLL
  for (int i = 0; i < part.rows * part.count; i++) {
    const Float4 sum = sums[i / part.count][i % part.count];
    outputs[i] =
        biases[i % part.count] + lanes_sum(sum[0] + sum[1] + (sum[2] + sum[3]), LANES - spacing);
  }
}

// Small dense layers in fp32, and squeeze-excitation's gates, which are made of two.
#pragma once

#include "offload/net/activation.h"
#include "offload/net/kernels.h"
#include "offload/platform/lanes.h"

// One output. Each `lanes` neighbouring lanes call it together, and share out the inputs.
INLINE float dense_output(SmallLayer layer, const float *input, int output, int lanes) {
  const float *const weights = layer.weights + output;
  const float bias = weights[layer.inputs * layer.outputs];
  float sum = 0;
#pragma GCC unroll 8
  for (int i = lane_index() % lanes; i < layer.inputs; i += lanes)
    sum += weights[i * layer.outputs] * input[i];
  return lanes_sum(sum, lanes) + bias;
}

// Three arrays in team memory, with a row of `pitch` numbers for each board.
typedef struct {
  float *scales, *shifts, *squeezed;
  int boards, pitch;
} Gates;

// Turns the channels' means, which are in the scales, into the scales and shifts of `width` padded
// channels. The whole team calls it; it has a barrier at each end.
INLINE void make_gates(Excitation excitation, int width, Activation activation, Gates gates) {
  const int channels = excitation.squeeze.inputs, squeezed = excitation.squeeze.outputs;
  const int items = gates.boards * squeezed;
  team_barrier();
  // All the lanes of a warp go round together.
  for (int first = warp_index() * (LANES / QUAD); first < items; first += TEAM_THREADS / QUAD) {
    const int item = (first + lane_index() / QUAD) % items;
    const int row = item / squeezed * gates.pitch, output = item % squeezed;
    const float sum = dense_output(excitation.squeeze, gates.scales + row, output, QUAD);
    if (first + lane_index() / QUAD < items && lane_index() % QUAD == 0)
      gates.squeezed[row + output] = activate(sum, activation);
  }
  team_barrier();
  for (int item = team_thread(); item < gates.boards * width; item += TEAM_THREADS) {
    const int row = item / width * gates.pitch, channel = item % width;
    float scale = 0, shift = 0;
    if (channel < channels) {
      scale = sigmoid(dense_output(excitation.excite, gates.squeezed + row, channel, 1));
      shift = dense_output(excitation.excite, gates.squeezed + row, channels + channel, 1);
    }
    gates.scales[row + channel] = scale;
    gates.shifts[row + channel] = shift;
  }
  team_barrier();
}

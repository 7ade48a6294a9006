// Small dense layers in fp32, and squeeze-excitation's gates, which are made of two.
#pragma once

#include "offload/net/activation.h"
#include "offload/net/kernels.h"
#include "offload/platform/lanes.h"

typedef float Four __attribute__((vector_size(4 * sizeof(float)), may_alias));

// One output. Each `lanes` neighbouring lanes call it together, and share out the inputs.
INLINE float dense_output(SmallLayer layer, const float *input, int output, int lanes) {
  enum { AT_ONCE = 4 }; // loads in flight
  const int fours = (int)((unsigned)layer.inputs / 4);
  const Four *const weights = (const Four *)layer.weights + output;
  const float bias = layer.weights[layer.inputs * layer.outputs + output];
  Four sums = {0};
  NO_UNROLL
  for (int first = lane_index() % lanes; first < fours; first += AT_ONCE * lanes) {
    Four loaded[AT_ONCE];
    UNROLL
    for (int i = 0; i < AT_ONCE; i++)
      loaded[i] = weights[(first + i * lanes < fours ? first + i * lanes : first) * layer.outputs];
    UNROLL
    for (int i = 0; i < AT_ONCE; i++)
      if (first + i * lanes < fours) sums += loaded[i] * ((const Four *)input)[first + i * lanes];
  }
  return lanes_sum(sums[0] + sums[1] + (sums[2] + sums[3]), lanes) + bias;
}

// Three arrays in team memory, with a row of `pitch` numbers for each board.
typedef struct {
  float *scales, *shifts, *squeezed;
  int boards, pitch;
} Gates;

// Turns the channels' means, which are in the scales, into scales and shifts; these are zeros
// for the padding. The whole team calls it; it has a barrier at each end.
INLINE void make_gates(Excitation excitation, Activation activation, Gates gates) {
  const int channels = excitation.excite.outputs / 2, squeezed = excitation.squeeze.outputs;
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
  for (int item = team_thread(); item < gates.boards * gates.pitch; item += TEAM_THREADS) {
    const int channel = item % gates.pitch, row = item - channel;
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

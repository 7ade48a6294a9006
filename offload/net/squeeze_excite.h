// The two dense layers of squeeze-excitation (SE), on the channel means of a team's boards.
#pragma once

#include "offload/net/activation.h"
#include "offload/net/small_layer.h"

// Three arrays in team memory, with a row of `pitch` numbers for each board.
typedef struct {
  float *scales, *shifts, *hidden;
  int boards, pitch;
  bool in_pairs; // a constant: a thread takes two boards, even if the second is not there
} SeArrays;

// Turns the channels' means, which are in `scales`, into scales and shifts; these are zeros for
// the padding. The whole team calls it; it has a barrier at each end.
INLINE void compute_se(SqueezeExcite se, Activation activation, SeArrays arrays) {
  const int together = arrays.in_pairs ? 2 : 1, sets = divide_up(arrays.boards, together);
  const int split = LANES < 8 ? 1 : 4 * together; // the lanes that compute one hidden output
  const int channels = se.excite.outputs / 2, hidden = se.squeeze.outputs;
  const int items = sets * hidden, warp_items = LANES / split;
  team_barrier();
  // All the lanes of a warp take the same number of iterations, for the sake of their shuffles.
  for (int first = warp_index() * warp_items; first < items; first += WARPS * warp_items) {
    const int wanted = first + lane_index() % warp_items, item = wanted < items ? wanted : first;
    const int set = (int)((unsigned)item / (unsigned)hidden), output = item - set * hidden;
    const int row = set * together * arrays.pitch;
    float sums[2];
    apply_small(se.squeeze, arrays.scales + row,
                (SmallPart){output, 0, 1, together, arrays.pitch, split}, sums);
    if (wanted >= items || lane_index() >= warp_items) continue;
    UNROLL
    for (int b = 0; b < together; b++)
      arrays.hidden[row + b * arrays.pitch + output] = activate(sums[b], activation);
  }
  team_barrier();
  for (int item = team_thread(); item < sets * arrays.pitch; item += TEAM_THREADS) {
    const int channel = item % arrays.pitch, row = (item - channel) * together;
    float pairs[4] = {0};
    if (channel < channels)
      apply_small(se.excite, arrays.hidden + row,
                  (SmallPart){channel, channels, 2, together, arrays.pitch, 1}, pairs);
    UNROLL
    for (int b = 0; b < together; b++) {
      arrays.scales[row + b * arrays.pitch + channel] =
          channel < channels ? sigmoid(pairs[2 * b]) : 0;
      arrays.shifts[row + b * arrays.pitch + channel] = pairs[2 * b + 1];
    }
  }
  team_barrier();
}

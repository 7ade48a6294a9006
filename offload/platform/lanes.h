// Operations across the LANES threads of a warp. All of them must take part.
#pragma once

#include <stdint.h>

#include "offload/platform/team.h"

INLINE int lane_index(void) { return (int)((unsigned)team_thread() % LANES); }
INLINE int warp_index(void) { return (int)((unsigned)team_thread() / LANES); }

// The `value` of lane `source`.
INLINE uint32_t lane_read(uint32_t value, int source) {
#if NVIDIA_INTRINSICS
  return (uint32_t)__nvvm_shfl_sync_idx_i32(~0U, (int)value, source, LANES - 1);
#elif AMD_INTRINSICS
  return (uint32_t)__builtin_amdgcn_ds_bpermute(4 * source, (int)value);
#else
  (void)source;
  return value;
#endif
}

INLINE float lane_read_float(float value, int source) {
  union {
    float number;
    uint32_t bits;
  } word = {value};
  word.bits = lane_read(word.bits, source);
  return word.number;
}

INLINE float lane_sum(float value) {
  for (int step = LANES / 2; step > 0; step /= 2)
    value += lane_read_float(value, lane_index() ^ step);
  return value;
}

INLINE float lane_max(float value) {
  for (int step = LANES / 2; step > 0; step /= 2) {
    const float other = lane_read_float(value, lane_index() ^ step);
    value = other > value ? other : value;
  }
  return value;
}

// The sum over this lane and those below it.
INLINE uint32_t lane_prefix_sum(uint32_t value) {
  for (int step = 1; step < LANES; step *= 2) {
    const uint32_t below = lane_read(value, (lane_index() - step) & (LANES - 1));
    if (lane_index() >= step) value += below;
  }
  return value;
}

// Defines KERNEL(gemm), the GemmInstance of the kernel that is being compiled. Include it after
// pipelined.h or resident.h, with KERNEL(name) defined to add the instance's suffix to a name.
#pragma once

#include "offload/gemm/gemm.h"

static GemmShape KERNEL(query_shape)(const Device *device) {
  GemmShape shape = {0};
#pragma omp target teams distribute LAUNCH(device, 1, 4) map(tofrom : shape)
  for (int block = 0; block < 1; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    if (team_thread() == 0) shape = gemm_shape();
  }
  return shape;
}

// Packs the weights from one input channel to one output channel. Each tap's rounding error is
// added to the next tap: neighbouring squares hold similar numbers, so the errors tend to cancel.
// A dense layer over a board has 64 raw taps, which are packed as one long k.
INLINE void pack_taps(const float *raw, int raw_taps, Dtype dtype, PackedLayer packed, int input,
                      int column) {
  const int width = panel_width(packed.n);
  column = column / width * PANEL_N + column % width;
  float error = 0;
  for (int tap = 0; tap < raw_taps; tap++) {
    const float wanted = raw[tap] + error, weight = round_to(wanted, dtype);
    error = wanted - weight;
    const bool own_tap = packed.taps == raw_taps;
    const unsigned k = own_tap ? input : tap * (packed.k / raw_taps) + input;
    const size_t element = weight_index(packed.k / MMA_PACKING, packed.taps, own_tap ? tap : 0,
                                        k / MMA_PACKING, column);
    ((MmaWeight *)
         packed.weights)[mma_narrow_index(element, width) * MMA_PACKING + k % MMA_PACKING] =
        (MmaWeight)weight;
  }
}

// A team takes one output channel.
static void KERNEL(pack_weights)(const Device *device, RawWeights raw, Dtype dtype,
                                 const PackedLayer *packed) {
  const float *const from = raw.weights;
  void *const to = packed->weights;
  const int outputs = raw.outputs, inputs = raw.inputs, raw_taps = raw.taps, groups = raw.groups;
  const int k = packed->k, n = packed->n, taps = packed->taps;
#pragma omp target teams distribute LAUNCH(device, outputs, 4) is_device_ptr(from, to)
  for (int output = 0; output < outputs; output++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int input = team_thread(); input < inputs; input += TEAM_THREADS) {
      const int each = outputs / groups, column = output / each * (n / groups) + output % each;
      pack_taps(from + ((size_t)output * inputs + input) * raw_taps, raw_taps, dtype,
                (PackedLayer){to, NULL, k, n, taps}, input, column);
    }
  }
}

const GemmInstance KERNEL(gemm) = {KERNEL(query_shape), KERNEL(pack_weights)};

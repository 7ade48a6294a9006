// The layer norm and an embedding's gates, as a kernel of their own. A warp takes a row.
enum { NORM_UNROLL = 2 };
#include "offload/net/norm.h"

INLINE void normalise_row(PackedNorm norm, unsigned row, Dtype dtype, void *values,
                          Quantiser quantiser) {
  enum { STRIDE = LANES * VECTOR_SIZE };
  const int column = lane_index() * VECTOR_SIZE;
  void *const first = (char *)values + ((size_t)row * norm.width + column) * dtype_size(dtype);
  const int count = divide_up(norm.width - column, STRIDE);
  if (dtype == DTYPE_FP16 && norm.channels == norm.width) // the usual case gets code of its own
    layer_norm(norm, (RowShare){first, DTYPE_FP16, count, STRIDE, column, STRIDE, LANES - 1, true},
               row, quantiser);
  else
    layer_norm(norm, (RowShare){first, dtype, count, STRIDE, column, STRIDE, LANES - 1}, row,
               quantiser);
}

void normalise(const Device *device, const PackedNorm *norm, int rows, Dtype dtype, void *values,
               Quantiser quantiser) {
  TIMED_KERNEL(device);
  enum { ROWS = 8 }; // for each team
  const float *const parameters = norm->parameters;
  uint8_t *const bytes = quantiser.bytes;
  const float *const multipliers = quantiser.parameters;
  const int width = norm->width, channels = norm->channels, blocks = divide_up(rows, ROWS);
  const float epsilon = norm->epsilon;
  const bool gated = norm->gated;
#pragma omp target teams distribute LAUNCH(device, blocks, 4)                                      \
    is_device_ptr(parameters, values, bytes, multipliers)
  for (int block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(TEAM_THREADS)
    for (int row = block * ROWS + warp_index(); row < rows && row / ROWS == block; row += WARPS)
      normalise_row((PackedNorm){parameters, width, channels, epsilon, gated}, row, dtype, values,
                    (Quantiser){bytes, multipliers});
  }
}

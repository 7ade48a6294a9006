// The layer norm and an embedding's gates, as a kernel of their own. A warp takes a few rows.
enum { NORM_UNROLL = 2, NORM_STORE_UNROLL = 1 };
#include "offload/net/norm.h"

enum { BLOCK_ROWS = 8 * MAX_NORM_ROWS };

// `at_once` rows, a constant, from `first` on. In place of those past the end it takes the last
// again.
INLINE void normalise_rows(PackedNorm norm, int first, int at_once, int end, Dtype dtype,
                           bool unpadded, void *values, Quantiser quantiser) {
  enum { STRIDE = LANES * VECTOR_SIZE };
  const int column = (int)(reread_team_thread() % LANES) * VECTOR_SIZE,
            count = divide_up(norm.width - column, STRIDE);
  RowShare rows[MAX_NORM_ROWS];
  UNROLL
  for (int r = 0; r < at_once; r++) {
    const unsigned row = first + r < end ? first + r : end - 1;
    rows[r] = (RowShare){(char *)values + ((size_t)row * norm.width + column) * dtype_size(dtype),
                         dtype,
                         count,
                         STRIDE,
                         column,
                         STRIDE,
                         LANES - 1,
                         unpadded,
                         row};
  }
  layer_norm(norm, rows, at_once, quantiser);
}

// The usual case gets code of its own.
INLINE void normalise_block(PackedNorm norm, int block, int rows, Dtype dtype, void *values,
                            Quantiser quantiser) {
  NO_UNROLL
  for (int first = block * BLOCK_ROWS + (int)(reread_team_thread() / LANES) * MAX_NORM_ROWS;
       first < rows && first / BLOCK_ROWS == block; first += WARPS * MAX_NORM_ROWS) {
    if (dtype == DTYPE_FP16 && norm.channels == norm.width && !norm.gated) {
      normalise_rows((PackedNorm){norm.parameters, norm.width, norm.channels, norm.epsilon}, first,
                     MAX_NORM_ROWS, rows, DTYPE_FP16, true, values, quantiser);
      continue;
    }
    NO_UNROLL
    for (int row = first; row < first + MAX_NORM_ROWS && row < rows; row += 2)
      normalise_rows(norm, row, 2, rows, dtype, false, values, quantiser);
  }
}

void normalise(const Device *device, const PackedNorm *norm, int rows, Dtype dtype, void *values,
               Quantiser quantiser) {
  TIMED_KERNEL(device);
  const float *const parameters = norm->parameters;
  uint8_t *const bytes = quantiser.bytes;
  const float *const multipliers = quantiser.parameters;
  const int width = norm->width, channels = norm->channels, blocks = divide_up(rows, BLOCK_ROWS);
  const float epsilon = norm->epsilon;
  const bool gated = norm->gated;
#pragma omp target teams distribute LAUNCH(device, blocks, 2)                                      \
    is_device_ptr(parameters, values, bytes, multipliers)
  for (int block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(TEAM_THREADS)
    normalise_block((PackedNorm){parameters, width, channels, epsilon, gated}, block, rows, dtype,
                    values, (Quantiser){bytes, multipliers});
  }
}

// Quantising as a kernel of its own, for the first layer in int8. A warp takes a row.
#include "offload/net/quantise.h"

#include "offload/platform/simt/lanes.h"

void quantise_rows(const Device *device, const void *values, int rows, int width,
                   Quantiser quantiser) {
  TIMED_KERNEL(device);
  enum { ROWS = 32 }; // for each team
  uint8_t *const bytes = quantiser.bytes;
  const float *const parameters = quantiser.parameters;
  const int blocks = divide_up(rows, ROWS);
#pragma omp target teams distribute LAUNCH(device, blocks, 4)                                      \
    is_device_ptr(values, bytes, parameters)
  for (int block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(TEAM_THREADS)
    for (int row = block * ROWS + warp_index(); row < rows && row / ROWS == block; row += WARPS)
      for (int column = lane_index() * VECTOR_SIZE; column < width; column += LANES * VECTOR_SIZE)
        store_quantised(quantiser_columns((Quantiser){bytes, parameters}, width, column), row,
                        load_vector(values, (size_t)row * width + column, DTYPE_FP16));
  }
}

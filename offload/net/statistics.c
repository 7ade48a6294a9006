#include "offload/net/statistics.h"

#include "offload/platform/simt/numbers.h"
#include "offload/platform/simt/team.h"

// For one vector of channels. A NaN reaches the mean.
INLINE void measure_vector(LayerInput input, ChannelStatistics s, int column) {
  Vector least = load_vector(input.values, column, DTYPE_FP32), greatest = least, sum = {0};
  for (int row = 0; row < input.rows; row++) {
    const Vector x = load_vector(input.values, (size_t)row * input.pitch + column, DTYPE_FP32);
    for (int e = 0; e < VECTOR_SIZE; e++) {
      least[e] = x[e] < least[e] ? x[e] : least[e];
      greatest[e] = x[e] > greatest[e] ? x[e] : greatest[e];
    }
    sum += x;
  }
  store_vector(s.numbers, LEAST_ROW * s.width + column, DTYPE_FP32, least);
  store_vector(s.numbers, GREATEST_ROW * s.width + column, DTYPE_FP32, greatest);
  store_vector(s.numbers, MEAN_ROW * s.width + column, DTYPE_FP32,
               sum * fast_divide(1, (float)input.rows));
}

enum { OWN_CHANNELS = 4 };

// Between OWN_CHANNELS channels from `channel` on, and a vector of shifted ones from `column` on.
INLINE void sum_products(LayerInput input, ChannelStatistics s, int shift, int channel,
                         int column) {
  const int ranks = (shift + 2) / 5, files = shift - 5 * ranks;
  const float *const values = input.values;
  Vector sums[OWN_CHANNELS] = {0};
  NO_UNROLL
  for (int row = 0; row < input.rows; row++) {
    if (row / 8 % 8 + ranks > 7 || (unsigned)(row % 8 + files) > 7) continue;
    const Vector shifted =
        load_vector(values, (size_t)(row + 8 * ranks + files) * input.pitch + column, DTYPE_FP32);
    UNROLL
    for (int i = 0; i < OWN_CHANNELS; i++)
      sums[i] += shifted * values[(size_t)row * input.pitch + channel + i];
  }
  UNROLL
  for (int i = 0; i < OWN_CHANNELS; i++)
    store_vector(s.numbers, (PRODUCT_ROWS + shift * s.width + channel + i) * s.width + column,
                 DTYPE_FP32, sums[i]);
}

// The first team finds the ranges and the means, and each other one the products for a shift.
void measure_channels(const Device *device, LayerInput input, ChannelStatistics statistics) {
  TIMED_KERNEL(device);
  const void *const values = input.values;
  float *const numbers = statistics.numbers;
  const int rows = input.rows, pitch = input.pitch, width = statistics.width;
  const int blocks = 1 + (statistics.has_products ? SHIFTS : 0);
#pragma omp target teams distribute LAUNCH(device, blocks, 2) is_device_ptr(values, numbers)
  for (int block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      const LayerInput in = {values, rows, pitch};
      const ChannelStatistics s = {numbers, width};
      const int vectors = width / VECTOR_SIZE,
                items = block == 0 ? vectors : vectors * width / OWN_CHANNELS;
      for (int item = team_thread(); item < items; item += TEAM_THREADS) {
        if (block == 0)
          measure_vector(in, s, item * VECTOR_SIZE);
        else
          sum_products(in, s, block - 1, item / vectors * OWN_CHANNELS,
                       item % vectors * VECTOR_SIZE);
      }
    }
  }
}

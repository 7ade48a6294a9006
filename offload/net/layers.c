// Convolutions, dense layers and squeeze-excitation.
#include "offload/net/activation.h"
#include "offload/net/kernels.h"
#include "offload/platform/matrix.h"

// Row k of the matrix is tap k / padded, input k % padded. A team takes one column.
void pack_weights(const Device *device, const Layer *shape, int groups, const float *weights,
                  bool half, const PackedLayer *packed) {
  const int inputs = shape->inputs, each = shape->outputs / groups, taps = shape->taps;
  const int height = packed->depth * packed->taps, padded = height / taps, width = packed->width;
  void *const matrix = packed->weights;
#pragma omp target teams distribute LAUNCH(device, width, 4) is_device_ptr(weights, matrix)
  for (int column = 0; column < width; column++) {
#pragma omp parallel num_threads(TEAM_THREADS)
    for (int k = team_thread(); k < height; k += TEAM_THREADS) {
      const int group = column / (width / groups), place = column % (width / groups);
      const bool real = place < each && k % padded < inputs;
      const size_t index =
          ((size_t)(group * each + place) * inputs + k % padded) * taps + k / padded;
      matrix_store_weight(matrix, half, height, k, column, real ? weights[index] : 0);
    }
  }
}

typedef struct {
  const float *biases;
  Finish finish;
  void *output;
  int width;
  bool half;
} Epilogue;

INLINE void finish_run(const void *context, int row, int column, Run sums) {
  const Epilogue *const end = context;
  const size_t index = (size_t)row * end->width + column;
  sums += load_run(end->biases, column, false);
  if (end->finish.skip) sums += load_run(end->finish.skip, index, end->half);
  store_run(end->output, index, end->half && !end->finish.fp32,
            activate_run(sums, end->finish.activation));
}

INLINE void layer_block(Product product, Epilogue end, bool half, int block, MatrixStage *stage) {
  end.half = half;
  matrix_block(&product, half, block, stage, finish_run, &end);
}

void apply_layer(const Device *device, const PackedLayer *layer, const void *input, int rows,
                 bool half, Finish finish, void *output) {
  const void *const weights = layer->weights, *const skip = finish.skip;
  const float *const biases = layer->biases;
  const int depth = layer->depth, width = layer->width, taps = layer->taps;
  const Activation activation = finish.activation;
  const bool fp32 = finish.fp32;
  const int blocks = matrix_blocks(rows, width, device->matrix.blocks[half]);
#pragma omp target teams distribute LAUNCH(device, blocks, 2)                                      \
    is_device_ptr(input, weights, biases, skip, output)
  for (int block = 0; block < blocks; block++) {
    TEAM_VARIABLE(MatrixStage, stage)
#pragma omp parallel num_threads(TEAM_THREADS)
    {
      const Product product = {input, weights, rows, depth, width, taps};
      const Epilogue end = {biases, {activation, skip, fp32}, output, width};
      if (half)
        layer_block(product, end, true, block, &stage);
      else
        layer_block(product, end, false, block, &stage);
    }
  }
}

// Lives in team memory.
typedef struct {
  _Alignas(64) float scales[MAX_GATED]; // the means, at first
  float shifts[MAX_GATED], squeezed[MAX_GATED];
} Gates;

// Output `output` of a dense layer in Excitation's layout.
INLINE float dense(const float *weights, const float *input, int inputs, int outputs, int output) {
  float sum = weights[inputs * outputs + output];
#pragma GCC unroll 8
  for (int i = 0; i < inputs; i++) sum += weights[i * outputs + output] * input[i];
  return sum;
}

// A team takes one position, whose numbers begin at `first`.
INLINE void excite_position(Excitation excitation, const void *branch, size_t first, int width,
                            bool half, Activation activation, void *tower, Gates *gates) {
  const int channels = excitation.channels, squeezed = excitation.squeezed;
  // The lanes of a warp share out the squares.
  for (int channel = warp_index() * RUN; channel < width; channel += WARPS * RUN) {
    Run sum = {0};
    for (int square = lane_index(); square < 64; square += LANES)
      sum += load_run(branch, first + (size_t)square * width + channel, half);
    for (int i = 0; i < RUN; i++) sum[i] = lane_sum(sum[i]);
    if (lane_index() == 0) store_run(gates->scales, channel, false, sum / 64);
  }
  team_barrier();
  for (int i = team_thread(); i < squeezed; i += TEAM_THREADS)
    gates->squeezed[i] =
        activate(dense(excitation.weights, gates->scales, channels, squeezed, i), activation);
  team_barrier();
  const float *const second = excitation.weights + (size_t)(channels + 1) * squeezed;
  for (int i = team_thread(); i < width; i += TEAM_THREADS) {
    const bool real = i < channels;
    gates->scales[i] =
        real ? sigmoid(dense(second, gates->squeezed, squeezed, 2 * channels, i)) : 0;
    gates->shifts[i] =
        real ? dense(second, gates->squeezed, squeezed, 2 * channels, channels + i) : 0;
  }
  team_barrier();
  for (int at = team_thread() * RUN; at < 64 * width; at += TEAM_THREADS * RUN) {
    const Run gated =
        load_run(branch, first + at, half) * load_run(gates->scales, at % width, false) +
        load_run(gates->shifts, at % width, false);
    store_run(tower, first + at, half,
              activate_run(gated + load_run(tower, first + at, half), activation));
  }
}

void excite(const Device *device, const Excitation *excitation, const void *branch, uint32_t count,
            int width, bool half, Activation activation, void *tower) {
  float *const weights = excitation->weights;
  const int channels = excitation->channels, squeezed = excitation->squeezed;
#pragma omp target teams distribute LAUNCH(device, count, 4) is_device_ptr(weights, branch, tower)
  for (uint32_t i = 0; i < count; i++) {
    TEAM_VARIABLE(Gates, gates)
#pragma omp parallel num_threads(TEAM_THREADS)
    excite_position((Excitation){weights, channels, squeezed}, branch, (size_t)i * 64 * width,
                    width, half, activation, tower, &gates);
  }
}

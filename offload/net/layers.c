// Convolutions, dense layers and squeeze-excitation, from device memory to device memory.
#include "offload/net/gates.h"
#include "offload/platform/matrix.h"

// A team takes one column.
void pack_weights(const Device *device, const Layer *shape, int groups, const float *weights,
                  bool half, const PackedLayer *packed) {
  const int inputs = shape->inputs, each = shape->outputs / groups, taps = shape->taps;
  const int height = packed->depth * packed->taps, padded = height / taps, width = packed->width;
  const bool resident = packed->resident;
  void *const matrix = packed->weights;
#pragma omp target teams distribute LAUNCH(device, width, 4) is_device_ptr(weights, matrix)
  for (int column = 0; column < width; column++) {
#pragma omp parallel num_threads(TEAM_THREADS)
    for (int k = team_thread(); k < height; k += TEAM_THREADS) {
      const int group = column / (width / groups), place = column % (width / groups);
      const int tap = k / padded, input = k % padded;
      const size_t index = ((size_t)(group * each + place) * inputs + input) * taps + tap;
      const float weight = place < each && input < inputs ? weights[index] : 0;
      const int row = taps == 9 ? weight_row(taps, tap, input) : k;
      if (resident)
        tile_store_weight(matrix, half, height, row, column, weight);
      else
        matrix_store_weight(matrix, half, height, row, column, weight);
    }
  }
}

typedef struct {
  const float *biases;
  Activation activation;
  void *output;
  int width;
  bool half; // the output
} Epilogue;

INLINE void finish_run(const void *context, int row, int column, Run sums) {
  const Epilogue *const end = context;
  store_run(end->output, (size_t)row * end->width + column, end->half,
            activate_run(sums + load_run(end->biases, column, false), end->activation));
}

// Each precision has a kernel, because they differ in team memory and in registers.
void apply_layer(const Device *device, const PackedLayer *layer, const void *input, int rows,
                 bool half, Finish finish, void *output) {
  const void *const weights = layer->weights, *const skip = finish.skip;
  const float *const biases = layer->biases;
  const int depth = layer->depth, width = layer->width, taps = layer->taps, gap = layer->gap;
  const Activation activation = finish.activation;
  const bool fp32 = finish.fp32;
  const int blocks = matrix_blocks(rows, width, device->matrix.blocks[half]);
  if (half) {
#pragma omp target teams distribute LAUNCH(device, blocks, HALF_TEAMS)                             \
    is_device_ptr(input, weights, biases, skip, output)
    for (int block = 0; block < blocks; block++) {
      TEAM_VARIABLE(HalfStage, stage)
#pragma omp parallel num_threads(TEAM_THREADS)
      matrix_block(&(Product){input, weights, rows, depth, width, taps, skip, gap}, true, block,
                   &stage, finish_run, &(Epilogue){biases, activation, output, width, !fp32});
    }
    return;
  }
#pragma omp target teams distribute LAUNCH(device, blocks, 2)                                      \
    is_device_ptr(input, weights, biases, skip, output)
  for (int block = 0; block < blocks; block++) {
    TEAM_VARIABLE(PartsStage, stage)
#pragma omp parallel num_threads(TEAM_THREADS)
    matrix_block(&(Product){input, weights, rows, depth, width, taps, skip, gap}, false, block,
                 &stage, finish_run, &(Epilogue){biases, activation, output, width, false});
  }
}

// Lives in team memory.
typedef struct {
  _Alignas(64) float scales[MAX_GATED];
  float shifts[MAX_GATED], squeezed[MAX_GATED];
} GateStage;

// A team takes one position, whose numbers begin at `first`.
INLINE void excite_position(Excitation excitation, const void *branch, size_t first, int width,
                            bool half, Activation activation, void *tower, GateStage *gates) {
  // The lanes of a warp share out the squares.
  for (int channel = warp_index() * RUN; channel < width; channel += WARPS * RUN) {
    Run sum = {0};
    for (int square = lane_index(); square < 64; square += LANES)
      sum += load_run(branch, first + (size_t)square * width + channel, half);
    for (int i = 0; i < RUN; i++) sum[i] = lane_sum(sum[i]);
    if (lane_index() == 0) store_run(gates->scales, channel, false, sum / 64);
  }
  make_gates(excitation, width, activation,
             (Gates){gates->scales, gates->shifts, gates->squeezed, 1});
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
  const float *const first = excitation->squeeze.weights, *const second =
                                                              excitation->excite.weights;
  const int channels = excitation->squeeze.inputs, squeezed = excitation->squeeze.outputs;
#pragma omp target teams distribute LAUNCH(device, count, 4)                                       \
    is_device_ptr(first, second, branch, tower)
  for (uint32_t i = 0; i < count; i++) {
    TEAM_VARIABLE(GateStage, gates)
#pragma omp parallel num_threads(TEAM_THREADS)
    excite_position((Excitation){{first, channels, squeezed}, {second, squeezed, 2 * channels}},
                    branch, (size_t)i * 64 * width, width, half, activation, tower, &gates);
  }
}

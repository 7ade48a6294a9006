// The matrix product is exact at awkward shapes.
#include <stdio.h>
#include <stdlib.h>

#include "offload/check/checks.h"
#include "offload/platform/matrix.h"
#include "src/base/array.h"

// Small whole numbers, so that every precision and order of summing is exact.
INLINE int input_at(int row, int k) { return (row * 7 + k * 13 + row * k % 5) % 9 - 4; }
INLINE int weight_at(int k, int column) { return (k * 5 + column * 11 + k * column % 7) % 7 - 3; }

typedef struct {
  float *sums;
  int rows, width;
} Output;

INLINE void keep_sums(const void *context, int row, int column, Run *sums, int count) {
  const Output *const output = context;
  GPU_UNROLL
  for (int i = 0; i < count; i++, column += SINK_STRIDE)
    if (row < output->rows && column < output->width)
      store_run(output->sums, (size_t)row * output->width + column, false, sums[i]);
}

typedef union {
  PartsStage floats;
  HalfStage halves;
} EitherStage;

static void multiply(const Device *on, Product shape, bool half, void *input, void *weights,
                     const float *biases, float *sums) {
  const int rows = shape.rows, depth = shape.depth, width = shape.width, taps = shape.taps;
#pragma omp target teams distribute LAUNCH(on, 1, 4) is_device_ptr(input, weights)
  for (int block = 0; block < 1; block++) {
#pragma omp parallel num_threads(TEAM_THREADS)
    {
      for (int at = team_thread() * RUN; at < rows * depth; at += TEAM_THREADS * RUN) {
        Run run = {0};
        for (int i = 0; i < RUN; i++) run[i] = (float)input_at(at / depth, at % depth + i);
        store_run(input, at, half, run);
      }
      for (int at = team_thread(); at < taps * depth * width; at += TEAM_THREADS) {
        const WeightPlace place = {taps, depth, at / width / depth, at / width % depth, at % width};
        matrix_store_weight(weights, half, place, (float)weight_at(at / width, at % width));
      }
    }
  }
  const int teams = matrix_teams(rows, width, on->matrix.blocking[half]);
#pragma omp target teams distribute LAUNCH(on, teams, 1) is_device_ptr(input, weights, biases, sums)
  for (int team = 0; team < teams; team++) {
    TEAM_VARIABLE(EitherStage, stage)
#pragma omp parallel num_threads(TEAM_THREADS)
    {
      const Product product = {input, weights, rows, depth, width, taps, .biases = biases};
      const Output output = {sums, rows, width};
      if (half)
        matrix_product(&product, true, team, teams, &stage, keep_sums, &output);
      else
        matrix_product(&product, false, team, teams, &stage, keep_sums, &output);
    }
  }
}

typedef struct {
  Product shape;
  bool half;
} Task;

static void run_task(Check *check, void *sums, const void *context) {
  const Device *const on = check->on;
  const Product shape = ((const Task *)context)->shape;
  const bool half = ((const Task *)context)->half;
  const size_t weight_bytes =
      matrix_weight_bytes(shape.depth, shape.width, shape.taps, on->matrix.blocking[half]);
  void *const input = device_alloc(on, sizeof(float) * shape.rows * shape.depth);
  void *const weights = device_alloc(on, weight_bytes);
  float *const biases = device_alloc(on, sizeof(float) * shape.width);
  check->failed |= !input || !weights || !biases;
  if (!check->failed) {
    device_zero(on, weights, weight_bytes);
    device_zero(on, biases, sizeof(float) * shape.width);
    multiply(on, shape, half, input, weights, biases, sums);
  }
  device_free(on, input);
  device_free(on, weights);
  device_free(on, biases);
}

static int expected_sum(Product shape, int row, int column) {
  int sum = 0;
  for (int tap = 0; tap < shape.taps; tap++) {
    const int up = shape.taps == 1 ? 0 : tap / 3 - 1, right = shape.taps == 1 ? 0 : tap % 3 - 1;
    const int rank = row / 8 % 8 + up, file = row % 8 + right;
    if (rank < 0 || rank > 7 || file < 0 || file > 7) continue;
    for (int k = 0; k < shape.depth; k++)
      sum += input_at(row + 8 * up + right, k) * weight_at(tap * shape.depth + k, column);
  }
  return sum;
}

static void check_shape(Check *check, Product shape) {
  const int count = shape.rows * shape.width;
  float *const sums = malloc(2 * sizeof *sums * count); // in fp32, then in fp16
  check->failed |= !sums;
  char names[2][64];
  for (int half = 0; !check->failed && half < 2; half++) {
    for (int at = 0; at < count; at++) sums[half * count + at] = NAN;
    round_trip(check, sums + half * count, count * sizeof *sums, run_task, &(Task){shape, half});
    snprintf(names[half], sizeof names[half], "fp%d, %d x %d x %d with %d taps", half ? 16 : 32,
             shape.rows, shape.depth, shape.width, shape.taps);
  }
  for (int at = 0; !check->failed && at < count; at++) {
    const int expected = expected_sum(shape, at / shape.width, at % shape.width);
    for (int half = 0; half < 2; half++)
      expect_real(check, names[half], at, sums[half * count + at], expected, 0);
  }
  free(sums);
}

void check_matrix_product(Check *check) {
  if (!has_numbers(check)) return;
  static const Product shapes[] = {{.rows = 1, 32, 32, 1},
                                   {.rows = 301, 160, 96, 1},
                                   {.rows = 64, 32, 64, 9},
                                   {.rows = 320, 96, 160, 9}};
  for (size_t i = 0; i < LENGTH(shapes); i++) check_shape(check, shapes[i]);
}

// The layer kernel's GEMM is exact at awkward shapes, with terms of one sign and of mixed signs.
// Only the second has a tolerance, and only on RDNA 3's matrix units.
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "offload/check/checks.h"
#include "offload/net/pack.h"
#include "offload/platform/simt/numbers.h"
#include "src/core/array.h"

enum { FLOAT_DTYPES = DTYPE_FP16 + 1 }; // int8.c has the other

typedef struct {
  int m, k, n, taps;
} Problem;

// Small whole numbers, so that every dtype and order of summing is exact.
static int input_at(int row, int k, bool mixed) {
  return (row * 7 + k * 13 + row * k % 5) % 9 - (mixed ? 4 : 0);
}

static int weight_at(int k, int column, bool mixed) {
  return (k * 5 + column * 11 + k * column % 7) % 7 - (mixed ? 3 : 0);
}

typedef struct {
  Problem shape;
  Dtype dtype;
  bool mixed;
} Task;

static void run_task(Check *check, void *sums, const void *context) {
  const Task *const task = context;
  const Problem p = task->shape;
  const size_t input_bytes = dtype_size(task->dtype) * p.m * p.k;
  const Layer layer = {p.k, p.n, p.taps, malloc(sizeof(float) * p.n * p.k * p.taps),
                       calloc(p.n, sizeof(float))};
  void *const input = malloc(input_bytes);
  Pool pool = {.device = check->on, .failed = !layer.weights || !layer.biases || !input};
  if (!pool.failed) {
    for (int i = 0; i < p.m * p.k; i++)
      store_number(input, i, task->dtype, (float)input_at(i / p.k, i % p.k, task->mixed));
    for (int i = 0; i < p.n * p.k * p.taps; i++)
      layer.weights[i] =
          (float)weight_at(i % p.taps * p.k + i / p.taps % p.k, i / p.taps / p.k, task->mixed);
    const GemmKernel kernel = layer_kernel(check->on, task->dtype);
    const PackedLayer packed = pack_layer(&pool, &kernel, &layer, p.k, padding_of(p.n, 1));
    const LayerInput a = {pool_upload(&pool, input, input_bytes), p.m, p.k};
    if (!pool.failed) apply_layer(check->on, &kernel, &packed, a, (Epilogue){sums, DTYPE_FP32});
  }
  check->failed |= pool.failed;
  pool_free(&pool);
  free(layer.weights);
  free(layer.biases);
  free(input);
}

// The magnitudes of one sum's positive terms and of its negative terms, each added up.
typedef struct {
  int positive, negative;
} Terms;

static Terms add_terms(Problem shape, bool mixed, int row, int column) {
  Terms terms = {0};
  for (int tap = 0; tap < shape.taps; tap++) {
    const int up = shape.taps == 1 ? 0 : tap / 3 - 1, right = shape.taps == 1 ? 0 : tap % 3 - 1;
    const int rank = row / 8 % 8 + up, file = row % 8 + right;
    if (rank < 0 || rank > 7 || file < 0 || file > 7) continue;
    for (int k = 0; k < shape.k; k++) {
      const int term =
          input_at(row + 8 * up + right, k, mixed) * weight_at(tap * shape.k + k, column, mixed);
      if (term > 0)
        terms.positive += term;
      else
        terms.negative -= term;
    }
  }
  return terms;
}

// RDNA 3's WMMA adds two products to the accumulator in each step. It aligns the three to the
// largest, and negates a product of the other sign than the accumulator by inverting its bits,
// without adding one (ROCm's rocm-systems 12056 has a model that matches the hardware bit for bit).
// So a step errs by at most one unit in the last place for each product, one for the aligned
// accumulator and one for the rounding: two units for each product. No partial sum, in any order,
// is larger than the positive or the negative terms together, so a unit is at most FLT_EPSILON
// times that. For the shapes below the bound is under a half, and one wrong product would exceed
// it.
static double mixed_signs_bound(Problem shape, Terms terms) {
  const int largest = terms.positive > terms.negative ? terms.positive : terms.negative;
  return 2.0 * shape.taps * shape.k * FLT_EPSILON * largest;
}

static void check_shape(Check *check, Problem shape, bool mixed) {
  const int count = shape.m * shape.n;
  float *const sums = malloc(FLOAT_DTYPES * sizeof *sums * count);
  check->failed |= !sums;
  char names[FLOAT_DTYPES][80];
  for (Dtype dtype = 0; !check->failed && dtype <= DTYPE_FP16; dtype++) {
    for (int at = 0; at < count; at++) sums[dtype * count + at] = NAN;
    round_trip(check, sums + dtype * count, count * sizeof *sums, run_task,
               &(Task){shape, dtype, mixed});
    snprintf(names[dtype], sizeof names[dtype], "fp%zu, %d x %d x %d with %d taps, %s",
             8 * dtype_size(dtype), shape.m, shape.k, shape.n, shape.taps,
             mixed ? "mixed signs" : "one sign");
  }
  for (int at = 0; !check->failed && at < count; at++) {
    const Terms terms = add_terms(shape, mixed, at / shape.n, at % shape.n);
    for (Dtype dtype = 0; dtype <= DTYPE_FP16; dtype++) {
      const bool inexact = mixed && dtype == DTYPE_FP16 && check->on->inexact_mixed_signs;
      expect_near(check, names[dtype], at, sums[dtype * count + at],
                  terms.positive - terms.negative, inexact ? mixed_signs_bound(shape, terms) : 0);
    }
  }
  free(sums);
}

void check_matrix_product(Check *check) {
  if (!has_numbers(check)) return;
  static const Problem shapes[] = {{1, 32, 32, 1},  {301, 160, 96, 1}, {130, 32, 352, 1},
                                   {3, 96, 480, 1}, {64, 32, 64, 9},   {320, 96, 160, 9}};
  for (size_t i = 0; i < LENGTH(shapes); i++) {
    check_shape(check, shapes[i], false);
    check_shape(check, shapes[i], true);
  }
}

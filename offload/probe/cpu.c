// What one core gains from unrolling and from vectors, on a dot product in its first cache. The
// build keeps the compiler from packing the unrolled sums into a vector.
#include <stdlib.h>

#include "offload/probe/probe.h"

enum { TERMS = 2048, SUMS = 8, STEP_PRODUCTS = 64 };

typedef struct {
  _Alignas(64) float x[TERMS], y[TERMS]; // small whole numbers, so that any order is exact
  double total;
} Vectors;

static float dot_scalar(const Vectors *v) {
  float sum = 0;
  for (int i = 0; i < TERMS; i++) sum += v->x[i] * v->y[i];
  return sum;
}

static float dot_unrolled(const Vectors *v) {
  float sums[SUMS] = {0}, total = 0;
  for (int i = 0; i < TERMS; i += SUMS) {
#pragma GCC unroll 8
    for (int j = 0; j < SUMS; j++) sums[j] += v->x[i + j] * v->y[i + j];
  }
  for (int j = 0; j < SUMS; j++) total += sums[j];
  return total;
}

static float dot_simd(const Vectors *v) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < TERMS; i++) sum += v->x[i] * v->y[i];
  return sum;
}

static rk_status open_cpu(Trial *trial) {
  if (trial->device->offloads) return measures_only(trial, "the host");
  Vectors *const v = trial->state = aligned_alloc(_Alignof(Vectors), sizeof *v);
  if (!v) return out_of_memory(&trial->message);
  for (int i = 0; i < TERMS; i++) {
    v->x[i] = (float)(scramble(i) % 16);
    v->y[i] = (float)(scramble(i + TERMS) % 16);
  }
  return RK_OK;
}

static rk_status run_cpu(Trial *trial) {
  float (*const forms[])(const Vectors *) = {dot_scalar, dot_unrolled, dot_simd};
  float (*volatile const dot)(const Vectors *) = forms[trial->variant]; // so that each call is made
  Vectors *const v = trial->state;
  v->total = 0;
  for (uint32_t i = 0; i < trial->steps * STEP_PRODUCTS; i++) v->total += dot(v);
  trial->work = trial->flops = 2.0 * TERMS * STEP_PRODUCTS * trial->steps;
  return RK_OK;
}

static bool check_cpu(Trial *trial) {
  const Vectors *const v = trial->state;
  uint32_t sum = 0;
  for (int i = 0; i < TERMS; i++) sum += scramble(i) % 16 * (scramble(i + TERMS) % 16);
  const double expected = (double)sum * STEP_PRODUCTS * trial->steps;
  return v->total == expected ||
         failure(&trial->message, false, "the total is %g, not %g", v->total, expected);
}

const Method cpu_probe = {open_cpu, run_cpu, check_cpu, .scales = true};

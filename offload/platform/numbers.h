// Floating-point storage and functions. Arrays hold fp16 or fp32 as a `half` argument says;
// arithmetic is always fp32.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#include "offload/platform/target.h"

typedef _Float16 Half;

// A run is as many neighbouring numbers as one thread handles at once.
#if !TARGET_GPU && defined(__AVX512F__)
enum { RUN = 16 };
#else
enum { RUN = 8 };
#endif

typedef float Run __attribute__((vector_size(RUN * sizeof(float)), may_alias));
typedef Half HalfRun __attribute__((vector_size(RUN * sizeof(Half)), may_alias));

INLINE size_t number_size(bool half) { return half ? sizeof(Half) : sizeof(float); }

INLINE float load_number(const void *array, size_t index, bool half) {
  return half ? (float)((const Half *)array)[index] : ((const float *)array)[index];
}

// `index` is a multiple of RUN.
INLINE Run load_run(const void *array, size_t index, bool half) {
  if (half) return __builtin_convertvector(*(const HalfRun *)((const Half *)array + index), Run);
  return *(const Run *)((const float *)array + index);
}

INLINE void store_run(void *array, size_t index, bool half, Run run) {
  if (half)
    *(HalfRun *)((Half *)array + index) = __builtin_convertvector(run, HalfRun);
  else
    *(Run *)((float *)array + index) = run;
}

// The one spelling that links on every target. The logarithm and tanh have none.
INLINE float exponential(float x) { return expf(x); }

INLINE float sigmoid(float x) { return 1 / (1 + exponential(-x)); }

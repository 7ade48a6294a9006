// Loads and stores of numbers and short vectors in fp32 or fp16, rounding, and floating-point
// functions.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "offload/platform/simt/dtype.h"

typedef _Float16 Half;

// A vector is as many neighbouring numbers as one thread handles at once.
#if !TARGET_GPU && defined(__AVX512F__)
enum { VECTOR_SIZE = 16 };
#else
enum { VECTOR_SIZE = 8 };
#endif

typedef float Vector __attribute__((vector_size(VECTOR_SIZE * sizeof(float)), may_alias));
typedef Half HalfVector __attribute__((vector_size(VECTOR_SIZE * sizeof(Half)), may_alias));

INLINE float load_number(const void *array, size_t index, Dtype dtype) {
  return dtype == DTYPE_FP16 ? (float)((const Half *)array)[index] : ((const float *)array)[index];
}

INLINE void store_number(void *array, size_t index, Dtype dtype, float number) {
  if (dtype == DTYPE_FP16)
    ((Half *)array)[index] = (Half)number;
  else
    ((float *)array)[index] = number;
}

// `index` is a multiple of VECTOR_SIZE.
INLINE Vector load_vector(const void *array, size_t index, Dtype dtype) {
  if (dtype == DTYPE_FP16)
    return __builtin_convertvector(*(const HalfVector *)((const Half *)array + index), Vector);
  return *(const Vector *)((const float *)array + index);
}

INLINE void store_vector(void *array, size_t index, Dtype dtype, Vector vector) {
  if (dtype == DTYPE_FP16)
    *(HalfVector *)((Half *)array + index) = __builtin_convertvector(vector, HalfVector);
  else
    *(Vector *)((float *)array + index) = vector;
}

// The nearest number that a dtype can hold.
INLINE float round_to(float number, Dtype dtype) {
  return dtype == DTYPE_FP16 ? (float)(Half)number : number;
}

// Rounds each number to the nearest byte from 0 to 255: a tie to the even one, and a NaN to 0.
// `count` is a constant, which is 2 or a multiple of 4.
INLINE void round_to_bytes(const float *numbers, int count, void *bytes) {
#if NVIDIA_INTRINSICS && __CUDA_ARCH__ >= 750
  UNROLL
  for (int first = 0; first < count; first += 4) {
    uint32_t word = 0;
    UNROLL
    for (int i = count == 2 ? 0 : first + 2; i >= first; i -= 2) // each pair shifts the last up
      __asm__ volatile("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;"
                       : "+r"(word)
                       : "r"(__nvvm_f2i_rn(numbers[i + 1])), "r"(__nvvm_f2i_rn(numbers[i])));
    __builtin_memcpy((char *)bytes + first, &word, count == 2 ? 2 : 4);
  }
#else
  const float no_fraction = 0x1p23F; // fp32 has only whole numbers from here on
  UNROLL
  for (int i = 0; i < count; i++) {
    const float positive = numbers[i] > 0 ? numbers[i] : 0;
    const float sum = (positive < 255 ? positive : 255) + no_fraction;
    uint32_t bits;
    __builtin_memcpy(&bits, &sum, sizeof bits);
    ((uint8_t *)bytes)[i] = (uint8_t)bits;
  }
#endif
}

INLINE float vector_sum(Vector vector) {
  float total = 0;
  for (int i = 0; i < VECTOR_SIZE; i++) total += vector[i];
  return total;
}

// These are good to a few units in the last place. A `divisor` past 2^126 gives 0.
#if NVIDIA_INTRINSICS
INLINE float fast_exp(float x) { return __nvvm_ex2_approx_ftz_f(x * (float)M_LOG2E); }
INLINE float fast_divide(float x, float divisor) { return __nvvm_div_approx_ftz_f(x, divisor); }
INLINE float fast_rsqrt(float x) { return __nvvm_rsqrt_approx_ftz_f(x); }
#else
// expf and sqrtf link on every target. The logarithm and tanh do not. On a CPU expf is a call,
// which keeps its loop from being vectorised, so there e^x is 2^n e^r, with a Taylor series in the
// small r.
INLINE float fast_exp(float x) {
  if (TARGET_GPU) return expf(x);
  const float no_fraction = 0x1.8p23F, ln_2_high = 0x1.62e4p-1F, ln_2_low = 0x1.7f7d1cp-20F;
  x = x < -88 ? -88 : x; // where the result becomes 0, and infinite
  x = x > 89 ? 89 : x;
  union {
    float number;
    uint32_t bits;
  } power = {x * (float)M_LOG2E + no_fraction};
  const float n = power.number - no_fraction, r = x - n * ln_2_high - n * ln_2_low;
  power.bits = (power.bits + 127) << 23;
  return power.number *
         (1 + r * (1 + r * (1 / 2.0F + r * (1 / 6.0F + r * (1 / 24.0F + r * (1 / 120.0F +
                                                                             r * (1 / 720.0F)))))));
}
INLINE float fast_divide(float x, float divisor) { return x / divisor; }
INLINE float fast_rsqrt(float x) { return 1 / sqrtf(x); }
#endif

// The larger of x and 0. A NaN stays a NaN.
#if NVIDIA_SM_80
INLINE float relu(float x) { return __nvvm_fmax_nan_f(x, 0); }
#else
INLINE float relu(float x) { return x < 0 ? 0 : x; }
#endif

// The larger of two numbers. If one is a NaN, the result may be either.
INLINE float fast_max(float x, float y) { return TARGET_GPU ? fmaxf(x, y) : x > y ? x : y; }

INLINE float sigmoid(float x) { return fast_divide(1, 1 + fast_exp(-x)); }

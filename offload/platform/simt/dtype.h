// The types in which arrays of numbers are stored. Epilogues are always in fp32.
#pragma once

#include <stddef.h>

#include "offload/platform/simt/target.h"

// int8 is for a GEMM's operands alone: unsigned bytes for activations, and signed ones for weights.
typedef enum { DTYPE_FP32, DTYPE_FP16, DTYPE_INT8, DTYPE_COUNT } Dtype;

INLINE size_t dtype_size(Dtype dtype) {
  return dtype == DTYPE_INT8 ? 1 : dtype == DTYPE_FP16 ? 2 : 4;
}

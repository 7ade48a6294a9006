// Which families of matrix instructions the target has, for fp16 and int8 operands.
#pragma once

#include "offload/platform/simt/target.h"

#if NVIDIA_INTRINSICS && __CUDA_ARCH__ >= 750
#define NVIDIA_MMA_SYNC 1
#define NVIDIA_WGMMA NVIDIA_SM_90A
#elif AMD_INTRINSICS && (defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx940__) ||      \
                         defined(__gfx941__) || defined(__gfx942__) || defined(__gfx950__))
#define AMD_MFMA 1
#elif AMD_INTRINSICS && defined(__GFX11__)
#define AMD_WMMA_GFX11 1
#elif AMD_INTRINSICS && (defined(__gfx1200__) || defined(__gfx1201__))
#define AMD_WMMA_GFX12 1
#endif

#if NVIDIA_MMA_SYNC || AMD_MFMA || AMD_WMMA_GFX11 || AMD_WMMA_GFX12
#define HAS_MATRIX_UNITS 1
#else
#define HAS_MATRIX_UNITS 0
#endif

// A CPU's dot products of neighbouring integers: of four bytes with VNNI, or else of two halfwords.
#if !TARGET_GPU && (defined(__AVX512VNNI__) || (defined(__AVXVNNI__) && !defined(__AVX512F__)))
#define X86_VNNI 1
#elif !TARGET_GPU && (defined(__AVX512BW__) || (defined(__AVX2__) && !defined(__AVX512F__)))
#define X86_PMADDWD 1
#endif

// Whether the units add fp16 products of opposite signs inexactly, even where the sum is a small
// whole number. offload/check/gemm.c derives the bound.
#if AMD_WMMA_GFX11
#define INEXACT_MIXED_SIGNS 1
#else
#define INEXACT_MIXED_SIGNS 0
#endif

// One matrix multiply-accumulate (MMA) on a tile, with the target's matrix instructions:
//
//   D[MMA_M][MMA_N] += A[MMA_M][MMA_K] * B[MMA_K][MMA_N]
//
// A holds activations, and is read from team memory. B holds weights, and is stored in the order in
// which the instruction wants it. D is the accumulator, and stays in registers. A group of
// MMA_THREADS threads executes an MMA together: a warp, four warps for wgmma, or one thread in the
// plain form. A fragment is one thread's share of an operand.
//
// D is in fp32, or for int8 in 32-bit integers, which is exact. There A is unsigned and B is
// signed, and an element is MMA_PACKING neighbouring numbers along k. As k counts elements, an int8
// tile has the layout of an fp16 one, and only the instruction differs.
//
// A file that includes this one first defines:
//   MMA_DTYPE_BITS   the size of its operands' dtype, 8, 16 or 32
//   MMA_MAX_N        the widest tile that its kernel can use
//
// and gets one instruction family. plain.h is the simplest, and documents what each must define.
#pragma once

#include "offload/platform/mma/families.h"
#include "offload/platform/simt/lanes.h"
#include "offload/platform/simt/numbers.h"

#define MMA_INTEGER (MMA_DTYPE_BITS == 8)
#define MMA_UNITS (MMA_DTYPE_BITS <= 16 && HAS_MATRIX_UNITS)

// The operands' element, one number of A and one of B, and an accumulator. The plain form keeps
// fp16 numbers as floats, and without VNNI it keeps bytes as halfwords.
#if !MMA_INTEGER && MMA_UNITS
typedef Half MmaElement;
#elif !MMA_INTEGER
typedef float MmaElement;
#elif MMA_UNITS
typedef uint16_t MmaElement __attribute__((may_alias));
#else
typedef uint32_t MmaElement __attribute__((may_alias));
#endif

#if !MMA_INTEGER
typedef MmaElement MmaActivation, MmaWeight;
typedef float MmaSum;
#elif MMA_UNITS || X86_VNNI
typedef uint8_t MmaActivation;
typedef int8_t MmaWeight;
typedef int32_t MmaSum;
#else
typedef uint16_t MmaActivation;
typedef int16_t MmaWeight;
typedef int32_t MmaSum;
#endif

// NOLINTNEXTLINE(bugprone-sizeof-expression, misc-redundant-expression): the types differ in int8
enum { MMA_PACKING = sizeof(MmaElement) / sizeof(MmaWeight) };

#include "offload/platform/mma/shared_tile.h"

// Four accumulators, as operands of NVIDIA's inline PTX.
#if MMA_INTEGER
#define D_4(d) "+r"((d)[0]), "+r"((d)[1]), "+r"((d)[2]), "+r"((d)[3])
#else
#define D_4(d) "+f"((d)[0]), "+f"((d)[1]), "+f"((d)[2]), "+f"((d)[3])
#endif

#if !MMA_UNITS
#include "offload/platform/mma/plain.h"
#elif NVIDIA_WGMMA && MMA_MAX_N >= 64
#include "offload/platform/mma/wgmma.h"
#elif NVIDIA_MMA_SYNC
#include "offload/platform/mma/mma_sync.h"
#elif AMD_MFMA
#include "offload/platform/mma/mfma.h"
#elif AMD_WMMA_GFX11
#include "offload/platform/mma/wmma_gfx11.h"
#elif AMD_WMMA_GFX12
#include "offload/platform/mma/wmma_gfx12.h"
#endif

// A family whose MMA returns before it is complete defines MMA_ASYNC and these functions. `d` is
// all of a thread's accumulators, and `count` is their number, a constant.
#ifndef MMA_ASYNC
#define MMA_ASYNC 0

// A batch of MMAs stands between these two.
INLINE void mma_begin(const MmaSum *d, int count) { (void)d, (void)count; }
INLINE void mma_commit(void) {}

// Waits for every batch but the last, so that their operands may be overwritten.
INLINE void mma_wait_for_previous(void) {}

// Waits for every batch, so that the accumulators may be read.
INLINE void mma_wait(const MmaSum *d, int count) { (void)d, (void)count; }

// Keeps the compiler from moving a read or a write of the accumulators past this point.
INLINE void mma_pin(const MmaSum *d, int count) { (void)d, (void)count; }
#endif

// A family that can read B only from team memory defines this as 1.
#ifndef MMA_B_IN_TEAM_MEMORY
#define MMA_B_IN_TEAM_MEMORY 0
#endif

// A family that can also load B from a SharedTile, with no packing, defines MMA_B_FROM_TILE and
// these functions.
#ifndef MMA_B_FROM_TILE
#define MMA_B_FROM_TILE 0

// B[k][n] is element n of the tile's row k, or if `transposed`, a constant, element k of its row n.
INLINE MmaB mma_load_b_tile(SharedTile b, bool transposed) {
  (void)b, (void)transposed;
  __builtin_trap();
}

// A tile that is not transposed leaves the columns of D in another order than the family's. This
// takes a thread's vector of such a row, and returns the one that it should have. The whole group
// calls it.
INLINE MmaVector mma_order_columns(MmaVector own) { return own; }
#endif

// A family whose tile is wide can offer narrower ones, of its first columns. MMA_NARROWS(EACH)
// applies a macro to each of their widths, in rising order. The family then defines these two in
// place of mma().
#ifndef MMA_NARROWS
#define MMA_NARROWS(EACH)

// From a weight's place among whole tiles to its place among tiles of `width` columns.
INLINE size_t mma_narrow_index(size_t index, int width) { return (void)width, index; }

// `width` is a constant.
INLINE void mma_narrow(MmaSum *d, MmaA a, MmaB b, int width) { (void)width, mma(d, a, b); }
#endif

// A family with no unsigned operands subtracts this from each number of A. Whoever packs a layer
// makes up for that in its biases.
#ifndef MMA_A_OFFSET
#define MMA_A_OFFSET 0
#endif

// Tells the compiler that every thread of a group has this value.
INLINE int group_uniform(int value) { return MMA_THREADS > 1 ? warp_uniform(value) : value; }

// Returns `zero`, which the compiler must not know to be 0. On NVIDIA the result also depends on
// the fragment, so whatever uses it is scheduled after the fragment's load has arrived.
INLINE int mma_after_load(const MmaB *b, unsigned zero) {
#if MMA_UNITS && NVIDIA_INTRINSICS
  zero &= (*(const Words *)b)[0];
#endif
  (void)b;
  return (int)zero;
}

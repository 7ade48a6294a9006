// NVIDIA's wgmma, on sm_90a: an asynchronous MMA by a warpgroup of four warps. Included by mma.h;
// plain.h documents each name, and mma.h the waits.
// https://docs.nvidia.com/cuda/parallel-thread-execution/#asynchronous-warpgroup-level-matrix-instructions
//
// The instruction reads an operand in team memory through a descriptor, and its left operand may
// come from registers instead. Warp w of the group holds rows 16w to 16w + 15 of the result, with
// the lanes laid out as for mma.sync. There are two tiles:
//
//   64 x 256   both operands in team memory. It can be narrowed to its first columns.
//   64 x 64    B in registers. Only the left operand can be, so it computes the transpose,
//              B^T * A^T. This leaves all of team memory to the activations.
#pragma once

#include "offload/platform/simt/ptx.h"

#define MMA_ASYNC 1

enum { MMA_THREADS = 128, MMA_M = 64, MMA_K = 16 };

typedef uint64_t MmaA; // a descriptor

#define D_16(d) D_4(d), D_4((d) + 4), D_4((d) + 8), D_4((d) + 12)
#define D_32(d) D_16(d), D_16((d) + 16)

// The instruction's k and types for each tile, and its last operands. Those of fp16 can also negate
// and transpose. Integers of which only one is signed need CUDA 12.4.
#if MMA_INTEGER
#define WGMMA_256 "k32.s32.u8.s8"
#define WGMMA_64 "k32.s32.s8.u8"
#define WGMMA_256_FLAGS "1"
#define WGMMA_64_FLAGS "1"
#else
#define WGMMA_256 "k16.f32.f16.f16"
#define WGMMA_64 "k16.f32.f16.f16"
#define WGMMA_256_FLAGS "1, 1, 1, 0, 0"
#define WGMMA_64_FLAGS "1, 1, 1, 0"
#endif

// The arguments count 16 bytes: the address, and the strides to the next 8 k and the next 8 rows.
INLINE uint64_t matrix_descriptor(uint32_t address, uint32_t k_stride, uint32_t eight_rows_stride) {
  return (uint64_t)eight_rows_stride << 32 | (uint32_t)(address + (k_stride << 16));
}

INLINE MmaA mma_load_a(SharedTile a, unsigned k) {
  const uint64_t swizzle_128_bytes = 1ULL << 62;
  return (a.swizzled ? swizzle_128_bytes : 0) |
         matrix_descriptor(team_address(a.base) / 16 + a.offset + k / 8 * a.k_stride, a.k_stride,
                           a.rank_stride);
}

#if MMA_MAX_N >= 256

#define MMA_B_IN_TEAM_MEMORY 1

enum { MMA_N = 256, MMA_OWN_ROWS = 2, MMA_VECTOR = 8, MMA_ROW_LANES = 0x1c, MMA_COLUMN_LANES = 3 };

typedef uint32_t MmaB; // its address, for a descriptor

INLINE int mma_first_row(void) {
  const unsigned thread = reread_team_thread();
  return (int)(thread % MMA_THREADS / 32 * 16 + thread % 32 / 4);
}

INLINE int mma_row_step(int i) { return 8 * i; }
INLINE int mma_first_column(void) { return (int)(reread_team_thread() % 4 * 8); }
INLINE int mma_d_index(int i, int j) { return j / 2 * 4 + i * 2 + j % 2; }

// As [eight k][column][k]. A lane holds two neighbouring columns of each eight, so each 32 columns
// are permuted to make its four pairs neighbours.
INLINE int mma_b_index(int k, int n) {
  const int column = n / 32 * 32 + n % 8 / 2 * 8 + n % 32 / 8 * 2 + n % 2;
  return (k / 8 * MMA_N + column) * 8 + k % 8;
}

#define MMA_NARROWS(EACH) EACH(32) EACH(64) EACH(128) EACH(160) EACH(192)

// Each 64 k become [eight columns][eight k][column][k], so that any of their columns can be copied
// in one piece, and multiplied as a narrower tile.
INLINE size_t mma_narrow_index(size_t index, int width) {
  const size_t eight_k = index / (8 * MMA_N), within = index % (8 * MMA_N);
  return eight_k / 8 * 64 * width + within / 64 * 512 + eight_k % 8 * 64 + within % 64;
}

INLINE MmaB mma_load_b(const MmaElement *b, bool in_team_memory) {
  (void)in_team_memory;
  return team_address(b) / 16;
}

// The accumulators of each width.
#define D_OF_32 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define D_OF_64                                                                                    \
  D_OF_32 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define D_OF_128                                                                                   \
  D_OF_64 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "     \
          "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define D_OF_160                                                                                   \
  D_OF_128 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79"
#define D_OF_192                                                                                   \
  D_OF_160 ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define D_OF_256                                                                                   \
  D_OF_192 ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, "    \
           "%110, %111, %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, "  \
           "%124, %125, %126, %127"

#define D_OPERANDS_32(d) D_16(d)
#define D_OPERANDS_64(d) D_32(d)
#define D_OPERANDS_128(d) D_32(d), D_32((d) + 32)
#define D_OPERANDS_160(d) D_OPERANDS_128(d), D_16((d) + 64)
#define D_OPERANDS_192(d) D_OPERANDS_128(d), D_32((d) + 64)
#define D_OPERANDS_256(d) D_OPERANDS_192(d), D_32((d) + 96)

#define WGMMA(N)                                                                                   \
  if (width == (N))                                                                                \
    __asm__ volatile("wgmma.mma_async.sync.aligned.m64n" #N WGMMA_256 " {" D_OF_##N                \
                     "}, %[a], %[b], " WGMMA_256_FLAGS ";"                                         \
                     : D_OPERANDS_##N(d)                                                           \
                     : [a] "l"(a), [b] "l"(matrix_descriptor(b, 8, 64)));

INLINE void mma_narrow(MmaSum *d, MmaA a, MmaB b, int width) { MMA_NARROWS(WGMMA) WGMMA(256) }

#else

enum { MMA_N = 64, MMA_OWN_ROWS = 16, MMA_VECTOR = 2, MMA_ROW_LANES = 3, MMA_COLUMN_LANES = 0x1c };

typedef Words MmaB;

INLINE int mma_first_row(void) { return (int)(reread_team_thread() % 4 * 2); }
INLINE int mma_row_step(int i) { return i / 2 * 8 + i % 2; }
INLINE int mma_first_column(void) { return (int)(reread_team_thread() % MMA_THREADS / 4 * 2); }
INLINE int mma_d_index(int i, int j) { return i / 2 * 4 + j * 2 + i % 2; }

// As [thread][register][element]. A thread's two rows of the instruction are neighbouring columns.
INLINE int mma_b_index(int k, int n) {
  return (n / 2 * 4 + k % 8 / 2) * 8 + (k / 8 * 2 + n % 2) * 2 + k % 2;
}

INLINE MmaB mma_load_b(const MmaElement *b, bool in_team_memory) {
  (void)in_team_memory;
  return load_read_only((const Words *)b + (unsigned)team_thread() % MMA_THREADS);
}

INLINE void mma(MmaSum *d, MmaA a, MmaB b) {
  __asm__ volatile(
      "wgmma.mma_async.sync.aligned.m64n64" WGMMA_64 " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, "
      "%10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, "
      "%28, %29, %30, %31}, {%32, %33, %34, %35}, %36, " WGMMA_64_FLAGS ";"
      : D_32(d)
      : "r"(b[0]), "r"(b[1]), "r"(b[2]), "r"(b[3]), "l"(a));
}

#endif

INLINE void mma_pin(MmaSum *d, int count) {
  UNROLL
  for (int i = 0; i < count; i += 16) __asm__ volatile("" : D_16(d + i));
}

INLINE void mma_begin(MmaSum *d, int count) {
  mma_pin(d, count);
  __asm__ volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

INLINE void mma_commit(void) { __asm__ volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

INLINE void mma_wait_for_previous(void) {
  __asm__ volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
}

INLINE void mma_wait(MmaSum *d, int count) {
  __asm__ volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  mma_pin(d, count);
}

// The tile sizes and the depth of pipelined.h's GEMM, from what the target can do.
//
//   Target                    Block      Group tile      Stages of A   Weights
//   wgmma                     128 x 256  64 x 256        6             3 stages in team memory
//   mma.sync, async copies    128 x 256  128 x 32        2             prefetched into registers
//   other matrix units        128 x 128  64 x 32 or 64   1             prefetched into registers
//   plain, on a GPU           256 x 64   8 x 8           1             loaded at their use
//   the host                  64 x 64    64 x 64         1             loaded at their use
//   LLVM's CPU device         64 x 64    16 x 64         4             3 stages in team memory
//
// The last gains nothing from its pipeline, which is there so that tests run it with no GPU.
// wgmma's blocks are narrower where that wastes fewer columns, as for 320 or 384 outputs. In
// int8 wgmma has one stage less, which makes room for the scales. Narrow blocks have more stages of
// weights, in the same room. With COLUMN_SEGMENTS there are four stages of A, which have no halo.
#pragma once

#define MMA_MAX_N 256
#include "offload/gemm/gemm.h"
#include "offload/gemm/halo.h"
#include "offload/platform/simt/async_copy.h"
#include "offload/platform/simt/grid_barrier.h"

// A kernel may define this to divide C's columns into so many equal segments. A block then has
// SEGMENT_N columns of each, side by side. That is for dense layers, with staged weights.
#ifndef COLUMN_SEGMENTS
#define COLUMN_SEGMENTS 1
#endif

enum {
  PIPELINE_TEST = !TARGET_GPU && TEAM_THREADS > 1,
  STAGED_WEIGHTS = MMA_B_IN_TEAM_MEMORY || PIPELINE_TEST,
  SEGMENTED = COLUMN_SEGMENTS > 1 && STAGED_WEIGHTS,
  SEGMENT_N = 64,

  // With asynchronous copies one team can keep a multiprocessor busy, and takes all its registers.
  // Otherwise two teams share it, so that one multiplies while the other loads.
  PERSISTENT = MMA_UNITS && HAS_ASYNC_COPY,
  TEAMS_PER_UNIT = PERSISTENT ? 1 : 2,

  BLOCK_M = MMA_UNITS    ? 128
            : TARGET_GPU ? 256
                         : 64,
  BLOCK_N = PERSISTENT  ? 256
            : MMA_UNITS ? 128
            : SEGMENTED ? COLUMN_SEGMENTS * SEGMENT_N
                        : 64,

  // With mma.sync a tall group tile halves the registers that prefetched weights take.
  GROUP_M = PERSISTENT && !STAGED_WEIGHTS ? 128
            : MMA_UNITS                   ? 64
            : TARGET_GPU                  ? 8
                                          : BLOCK_M / TEAM_THREADS,
  GROUP_N = BLOCK_M * BLOCK_N / (TEAM_THREADS / MMA_THREADS) / GROUP_M,

  // That tile has two boards. If it interleaves them, each MMA takes one rank of both. A
  // convolution can then leave out the MMAs that would read only the halo above or below: a twelfth
  // of all. In int8 the halo need not be 0.
  INTERLEAVED = GROUP_M == 128 && MMA_M == 16 && !MMA_INTEGER,

  // 128 bytes of each row, or in the plain form of int8 one step
  SLICE_K = MMA_INTEGER && !MMA_UNITS ? INT8_K_MULTIPLE / MMA_PACKING : 128 / sizeof(MmaElement),
  A_STAGES = SEGMENTED              ? 4
             : MMA_B_IN_TEAM_MEMORY ? 6 - MMA_INTEGER
             : PIPELINE_TEST        ? 4
             : PERSISTENT           ? 2
                                    : 1,
  B_STAGES = 3,
  WIDEST_BLOCK = SEGMENTED ? COLUMN_SEGMENTS * SEGMENT_N : BLOCK_N,

  // Whether the accumulators start as the biases. The choice suits NVIDIA's register allocator: it
  // spills if wgmma's come last, and copies accumulators in the main loop if mma.sync's come first.
  BIASES_FIRST = MMA_ASYNC && !MMA_INTEGER,
};

#define LEAST_PANEL_N (PIPELINE_TEST ? 64 : CHANNEL_MULTIPLE)
#include "offload/gemm/group_tile.h"

_Static_assert(!STAGED_WEIGHTS || ((+PANEL_N == +BLOCK_N || SEGMENTED) && GROUP_N == BLOCK_N),
               "a block's weights are one panel, and every group reads all of them");

enum {
  SLICE_VECTORS = SLICE_K / VECTOR_SIZE,               // in each row of a slice
  SLICE_OWN_VECTORS = SLICE_K / VECTOR_STRIDE,         // of a thread's row, in SLICE_K columns
  OWN_COPIES = BLOCK_M * SLICE_VECTORS / TEAM_THREADS, // of one vector each, for a slice
};

// The row and the channel of a slice's vector number `item`. A thread copies the vectors
// team_thread() + i * TEAM_THREADS.
INLINE int copy_row(unsigned item) { return (int)(item / SLICE_VECTORS); }
INLINE int copy_channel(unsigned item) { return (int)(item % SLICE_VECTORS * VECTOR_SIZE); }

// The bytes of an element in device memory.
INLINE int element_bytes(Dtype dtype) {
  return dtype == DTYPE_INT8 ? MMA_PACKING : (int)dtype_size(dtype);
}

// Starts the copy of a vector from device memory, or of zeros if it is not `valid`. The plain form
// widens the numbers, and there a skip connection becomes floats even in int8.
INLINE void copy_operand(MmaVector *to, const void *from, Dtype dtype, bool valid) {
#if MMA_UNITS
  (void)dtype;
  async_copy(to, from, valid);
#else
  typedef uint8_t Bytes __attribute__((vector_size(VECTOR_SIZE * MMA_PACKING), may_alias));
  typedef MmaActivation Numbers __attribute__((vector_size(sizeof(MmaVector))));
  if (!valid)
    *to = (MmaVector){0};
  else if (MMA_INTEGER && dtype == DTYPE_INT8)
    *to = (MmaVector) __builtin_convertvector(*(const Bytes *)from, Numbers);
  else
    *to = (MmaVector)load_vector(from, 0, dtype);
#endif
}

INLINE int next_modulo(int number, int count) { return number == count - 1 ? 0 : number + 1; }

// The first row and column, in the team's block, of this thread's group tile.
INLINE int group_row(void) {
  return (int)(reread_team_thread() / MMA_THREADS / (BLOCK_N / GROUP_N) * GROUP_M);
}

INLINE int group_column(void) {
  return (int)(reread_team_thread() / MMA_THREADS % (BLOCK_N / GROUP_N) * GROUP_N);
}

// C = A * B + biases + skip, with all operands in device memory. In int8 the product is first
// multiplied by the scales.
typedef struct {
  const void *a; // [m][a_pitch], of which the first k of each row count
  int m, a_pitch;
  PackedLayer b;
  const void *skip;           // [m][n], or NULL. The epilogue may overwrite it
  Dtype dtype;                // of `skip`, and of A unless that is in int8; a constant
  const float *epilogue_rows; // in int8, NULL or two rows of n numbers for the epilogue

  // For a GEMM among other steps in one launch, whose A and skip connection other teams write
  // meanwhile. Otherwise it is NULL, a constant.
  const GridWait *wait;
} Gemm;

// The columns that count in a block, unless it is narrowed.
INLINE int block_width(const Gemm *gemm) {
  return STAGED_WEIGHTS ? panel_width(gemm->b.n) : BLOCK_N;
}

// The blocks that a team computes without draining its pipeline. They are in one column of blocks.
typedef struct {
  int first_row, row_stride, column;
  int width;
} BlockSequence;

// The column of C that is column `offset` of those blocks.
INLINE int result_column(const Gemm *gemm, BlockSequence blocks, int offset) {
  if (!SEGMENTED) return blocks.column + offset;
  return blocks.column + offset / SEGMENT_N * (gemm->b.n / COLUMN_SEGMENTS) + offset % SEGMENT_N;
}

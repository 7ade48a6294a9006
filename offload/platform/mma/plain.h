// The plain family: vector arithmetic in standard C, for fp32 and for targets with no matrix
// units. One thread multiplies an element of A by a vector of B. Included by mma.h.
#pragma once

enum {
  MMA_THREADS = 1,
  MMA_M = 1,
  MMA_N = VECTOR_SIZE,
  MMA_K = 1,

  // A thread holds accumulators in MMA_OWN_ROWS rows of the tile. In each row it has one or more
  // vectors of MMA_VECTOR neighbouring columns, evenly spaced across the tile.
  MMA_OWN_ROWS = 1,
  MMA_VECTOR = VECTOR_SIZE,

  // The bits of the lane number that choose a lane's rows, and those that choose its columns.
  MMA_ROW_LANES = 0,
  MMA_COLUMN_LANES = 0,
};

// The fragments.
typedef MmaElement MmaA;
typedef MmaVector MmaB;

// A thread's own row number `i` is row mma_first_row() + mma_row_step(i) of the tile, and its first
// vector starts at mma_first_column().
INLINE int mma_first_row(void) { return 0; }
INLINE int mma_row_step(int i) { return i; }
INLINE int mma_first_column(void) { return 0; }

// Which of a thread's accumulators is in its own row number `i` and own column number `j`.
INLINE int mma_d_index(int i, int j) { return i * MMA_N + j; }

// Where B[k][n] is stored, among the tile's MMA_K * MMA_N elements.
INLINE int mma_b_index(int k, int n) { return k * MMA_N + n; }

// Loads the tile's first MMA_M rows, from column `k` on.
INLINE MmaA mma_load_a(SharedTile a, unsigned k) {
  return ((const MmaElement *)tile_vector(a, 0, k))[k % VECTOR_SIZE];
}

// `b` is in team memory, or else in device memory that the kernel does not write.
INLINE MmaB mma_load_b(const MmaElement *b, bool in_team_memory) {
  (void)in_team_memory;
  return *(const MmaVector *)b;
}

typedef MmaSum MmaD __attribute__((vector_size(sizeof(MmaVector)), may_alias));

#if !MMA_INTEGER
INLINE void mma(MmaSum *d, MmaA a, MmaB b) { *(MmaD *)d += a * b; }
#elif X86_VNNI || X86_PMADDWD
#include "offload/platform/mma/x86.h"
#else
INLINE void mma(MmaSum *d, MmaA a, MmaB b) {
  *(MmaD *)d +=
      (int32_t)(a & 0xffff) * ((MmaD)(b << 16) >> 16) + (int32_t)(a >> 16) * ((MmaD)b >> 16);
}
#endif

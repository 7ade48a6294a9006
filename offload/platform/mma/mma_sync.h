// NVIDIA's mma.sync, from sm_75 on. Included by mma.h; plain.h documents each name.
// https://docs.nvidia.com/cuda/parallel-thread-execution/#warp-level-matrix-instructions
//
// The tile is four m16n8k16 instructions side by side, or m16n8k32 in int8. In each, a lane holds
// two neighbouring columns of rows lane / 4 and lane / 4 + 8. B's columns are permuted so that a
// lane's four pairs are eight neighbouring columns of the tile.
#pragma once

#include "offload/platform/simt/ptx.h"

enum {
  MMA_THREADS = 32,
  MMA_M = 16,
  MMA_N = 32,
  MMA_K = 16,
  MMA_OWN_ROWS = 2,
  MMA_VECTOR = 8,
  MMA_ROW_LANES = 0x1c,
  MMA_COLUMN_LANES = 0x03,
};

typedef Words MmaA;
typedef struct {
  Words pairs[2]; // two registers for each of two instructions
} MmaB;

INLINE int mma_first_row(void) { return (int)(reread_team_thread() % 32 / 4); }
INLINE int mma_row_step(int i) { return 8 * i; }
INLINE int mma_first_column(void) { return (int)(reread_team_thread() % 4 * 8); }
INLINE int mma_d_index(int i, int j) { return j / 2 * 4 + i * 2 + j % 2; }

// As [pair of instructions][lane][instruction of the pair][register][element].
INLINE int mma_b_index(int k, int n) {
  const int instruction = n % 8 / 2, lane = (n / 8 * 2 + n % 2) * 4 + k % 8 / 2;
  return (instruction / 2 * 32 + lane) * 8 + instruction % 2 * 4 + k / 8 * 2 + k % 2;
}

// Loads four 8x8 matrices, or their transposes. Each lane gives the address of one of their rows.
INLINE Words load_matrices(const MmaVector *row, bool transpose) {
  uint32_t r[4];
#define LDMATRIX(OPTION)                                                                           \
  __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4" OPTION ".shared.b16 {%0, %1, %2, %3}, [%4];"    \
                   : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])                                \
                   : "r"(team_address(row))                                                        \
                   : "memory")
  if (transpose)
    LDMATRIX(".trans");
  else
    LDMATRIX("");
  return (Words){r[0], r[1], r[2], r[3]};
}

INLINE MmaA mma_load_a(SharedTile a, unsigned k) {
  const unsigned lane = lane_index();
  return load_matrices(tile_vector(tile_from_k(a, k), lane % 16, lane / 16 * 8), false);
}

INLINE MmaB mma_load_b(const MmaElement *b, bool in_team_memory) {
  const Words *const own = (const Words *)b + lane_index();
  if (in_team_memory) return (MmaB){{own[0], own[32]}};
  return (MmaB){{load_read_only(own), load_read_only(own + 32)}};
}

#define MMA_B_FROM_TILE 1

// The lanes' addresses permute the rows of a transposed tile. Columns within a vector cannot be
// permuted that way, so those of the other kind of tile are left to mma_order_columns().
INLINE MmaB mma_load_b_tile(SharedTile b, bool transposed) {
  const unsigned lane = lane_index();
  const MmaVector *const row =
      transposed ? tile_vector(b, lane % 8 / 2 * 8 + lane / 16 * 2 + lane % 2, lane / 8 % 2 * 8)
                 : tile_vector(b, lane % 16, lane / 16 * 8);
  const int second_pair = transposed ? row_offset(b, 4) : 2 * b.k_stride;
  return (MmaB){{load_matrices(row, !transposed), load_matrices(row + second_pair, !transposed)}};
}

// The four lanes of a row have four pairs of columns each, and transpose that 4x4 matrix.
INLINE MmaVector mma_order_columns(MmaVector own) {
  Words pairs = (Words)own;
  UNROLL
  for (int bit = 1; bit <= 2; bit *= 2) {
    const bool upper = lane_index() & bit;
    UNROLL
    for (int i = 0; i < 4; i++) {
      if (i & bit) continue;
      const uint32_t low = pairs[i], high = pairs[i + bit];
      const uint32_t other = shuffle(upper ? low : high, lane_index() ^ bit);
      pairs[i] = upper ? other : low;
      pairs[i + bit] = upper ? high : other;
    }
  }
  return (MmaVector)pairs;
}

// sm_75 has only smaller instructions, whose operands are parts of the later ones'.
#if MMA_INTEGER && NVIDIA_SM_80
#define MMA_SYNC                                                                                   \
  "mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "           \
  "{%8, %9}, {%0, %1, %2, %3};"
#elif MMA_INTEGER
#define MMA_SYNC                                                                                   \
  "mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {%0, %1}, {%4}, {%8}, {%0, %1};\n"               \
  "mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {%2, %3}, {%5}, {%8}, {%2, %3};\n"               \
  "mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {%0, %1}, {%6}, {%9}, {%0, %1};\n"               \
  "mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {%2, %3}, {%7}, {%9}, {%2, %3};"
#elif NVIDIA_SM_80
#define MMA_SYNC                                                                                   \
  "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "         \
  "{%8, %9}, {%0, %1, %2, %3};"
#else
#define MMA_SYNC                                                                                   \
  "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%8}, "            \
  "{%0, %1, %2, %3};\n"                                                                            \
  "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%6, %7}, {%9}, "            \
  "{%0, %1, %2, %3};"
#endif

INLINE void mma(MmaSum *d, MmaA a, MmaB b) {
  UNROLL
  for (int i = 0; i < 4; i++, d += 4) {
    const uint32_t b_0 = b.pairs[i / 2][i % 2 * 2], b_8 = b.pairs[i / 2][i % 2 * 2 + 1];
    __asm__ volatile(MMA_SYNC
                     : D_4(d)
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_0), "r"(b_8));
  }
}

// AMD CDNA's MFMA, on 64 lanes. Included by mma.h; plain.h documents each name.
// See v_mfma_f32_16x16x16f16 and v_mfma_i32_16x16x16i8 in the "Matrix Arithmetic Instructions" of
// AMD's CDNA ISA guides.
//
// The tile is 2 x 2 instructions. Each computes the transpose, B^T * A^T, so that a lane holds four
// columns of row lane % 16. B's columns are permuted so that a lane's two fours are eight
// neighbouring columns. A lane loads eight neighbouring k, and gives four to each instruction.
#pragma once

enum {
  MMA_THREADS = 64,
  MMA_M = 16,
  MMA_N = 32,
  MMA_K = 32,
  MMA_OWN_ROWS = 1,
  MMA_VECTOR = 8,
  MMA_ROW_LANES = 0x0f,
  MMA_COLUMN_LANES = 0x30,
};

typedef MmaVector MmaA;
typedef struct {
  MmaVector sides[2]; // for the first four of a lane's columns, and for the last
} MmaB;

INLINE int mma_first_row(void) { return lane_index() % 16; }
INLINE int mma_row_step(int i) { return i; }
INLINE int mma_first_column(void) { return lane_index() / 16 * 8; }
INLINE int mma_d_index(int i, int j) { return i + j; }

// As [side][lane][element].
INLINE int mma_b_index(int k, int n) {
  const int side = n % 8 / 4, lane = k / 8 * 16 + n / 8 * 4 + n % 4;
  return (side * 64 + lane) * 8 + k % 8;
}

INLINE MmaA mma_load_a(SharedTile a, unsigned k) {
  return *tile_vector(tile_from_k(a, k), lane_index() % 16, lane_index() / 16 * 8);
}

INLINE MmaB mma_load_b(const MmaElement *b, bool in_team_memory) {
  (void)in_team_memory;
  const MmaVector *const own = (const MmaVector *)b + lane_index();
  return (MmaB){{own[0], own[64]}};
}

#if MMA_INTEGER
#define MMA_A_OFFSET 128

// CDNA 3 takes eight bytes of each lane, and those before it four.
INLINE void mma(MmaSum *d, MmaA a, MmaB b) {
  typedef int32_t MmaD __attribute__((vector_size(16), may_alias));
#if defined(__gfx908__) || defined(__gfx90a__)
  typedef int32_t Operands __attribute__((vector_size(16)));
#define MFMA_INT8 __builtin_amdgcn_mfma_i32_16x16x16i8
#else
  typedef int64_t Operands __attribute__((vector_size(16)));
#define MFMA_INT8 __builtin_amdgcn_mfma_i32_16x16x32_i8
#endif
  const Operands signed_a = (Operands)(a ^ 0x8080);
  UNROLL
  for (unsigned i = 0; i < 2 * sizeof signed_a / sizeof signed_a[0]; i++)
    ((MmaD *)d)[i % 2] =
        MFMA_INT8(((Operands)b.sides[i % 2])[i / 2], signed_a[i / 2], ((MmaD *)d)[i % 2], 0, 0, 0);
}
#else
INLINE void mma(MmaSum *d, MmaA a, MmaB b) {
  typedef Half Half4 __attribute__((vector_size(8)));
  typedef float MmaD __attribute__((vector_size(16), may_alias));
  UNROLL
  for (int i = 0; i < 4; i++) {
    const int side = i % 2, k = i / 2 * 4;
    const MmaVector w = b.sides[side];
    ((MmaD *)d)[side] = __builtin_amdgcn_mfma_f32_16x16x16f16(
        (Half4){w[k], w[k + 1], w[k + 2], w[k + 3]}, (Half4){a[k], a[k + 1], a[k + 2], a[k + 3]},
        ((MmaD *)d)[side], 0, 0, 0);
  }
}
#endif

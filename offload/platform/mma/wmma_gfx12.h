// AMD RDNA 4's WMMA, on 32 lanes. Included by mma.h; plain.h documents each name.
// See v_wmma_f32_16x16x16_f16 and v_wmma_i32_16x16x16_iu8 in "Wave Matrix Multiply Accumulate" of
// AMD's RDNA 4 ISA guide.
//
// The instruction computes the transpose, B^T * A^T, so that a lane holds eight neighbouring
// columns of row lane % 16. A fragment has eight of the 16 k, chosen by lane / 16.
#pragma once

enum {
  MMA_THREADS = 32,
  MMA_M = 16,
  MMA_N = 16,
  MMA_K = 16,
  MMA_OWN_ROWS = 1,
  MMA_VECTOR = 8,
  MMA_ROW_LANES = 0x0f,
  MMA_COLUMN_LANES = 0x10,
};

typedef MmaVector MmaA;
typedef MmaVector MmaB;

INLINE int mma_first_row(void) { return lane_index() % 16; }
INLINE int mma_row_step(int i) { return i; }
INLINE int mma_first_column(void) { return lane_index() / 16 * 8; }
INLINE int mma_d_index(int i, int j) { return i + j; }

// As [lane][element].
INLINE int mma_b_index(int k, int n) { return (k / 8 * 16 + n) * 8 + k % 8; }

INLINE MmaA mma_load_a(SharedTile a, unsigned k) {
  return *tile_vector(tile_from_k(a, k), lane_index() % 16, lane_index() / 16 * 8);
}

INLINE MmaB mma_load_b(const MmaElement *b, bool in_team_memory) {
  (void)in_team_memory;
  return ((const MmaB *)b)[lane_index()];
}

INLINE void mma(MmaSum *d, MmaA a, MmaB b) {
#if MMA_INTEGER // an instruction takes half of each fragment
  typedef int32_t MmaD __attribute__((vector_size(32), may_alias));
  typedef int32_t Operands __attribute__((vector_size(16)));
  const Operands x = (Operands)a, w = (Operands)b;
  *(MmaD *)d = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(
      true, __builtin_shufflevector(w, w, 0, 1), false, __builtin_shufflevector(x, x, 0, 1),
      *(MmaD *)d, false);
  *(MmaD *)d = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(
      true, __builtin_shufflevector(w, w, 2, 3), false, __builtin_shufflevector(x, x, 2, 3),
      *(MmaD *)d, false);
#else
  *(Vector *)d = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(b, a, *(Vector *)d);
#endif
}

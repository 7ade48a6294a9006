// The matrix product on NVIDIA tensor cores, from sm_80: mma.sync m16n8k16. Included by matrix.h;
// matrix_plain.h says what each function is for.
//
// A warp makes 64 rows by 32 columns, as 4 x 4 tiles. A lane holds two neighbouring columns of
// each tile, so the weights' columns are dealt out to give it eight neighbours in all.
#pragma once

#define MATRIX_UNITS 1

typedef uint32_t Words __attribute__((vector_size(16), may_alias));

INLINE int unit_source(int part, int index) {
  return (part >> 6) * 64 + (index & 3) * 16 + (part & 15);
}

INLINE Cell unit_cell(int part, int run) {
  return (Cell){(part >> 6) * 64 + run * 8 + (part >> 2 & 7), (part & 32) + (part & 3) * 8};
}

// As [half of k][pair of tiles][lane][tile of the pair][register][element].
INLINE int unit_weight_index(int k, int column) {
  const int tile = column % 8 / 2, tile_column = column / 8 * 2 + column % 2;
  const int lane = tile_column * 4 + k % 8 / 2;
  return ((k / 16 * 2 + tile / 2) * 32 + lane) * 8 + tile % 2 * 4 + k % 16 / 8 * 2 + k % 2;
}

INLINE uint32_t team_address(const Half *pointer) {
  return (uint32_t)(uintptr_t)(const __attribute__((address_space(3))) Half *)pointer;
}

INLINE Words load_fragment(const Half *row) {
  uint32_t a, b, c, d;
  __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                   : "r"(team_address(row))
                   : "memory");
  return (Words){a, b, c, d};
}

INLINE void multiply_tile(Words input, Words weights, int tile, Run *upper, Run *lower) {
  const int at = 2 * tile;
  float a = (*upper)[at], b = (*upper)[at + 1], c = (*lower)[at], d = (*lower)[at + 1];
  __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
                   "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                   : "+f"(a), "+f"(b), "+f"(c), "+f"(d)
                   : "r"(input[0]), "r"(input[1]), "r"(input[2]), "r"(input[3]),
                     "r"(weights[at % 4]), "r"(weights[at % 4 + 1]));
  (*upper)[at] = a, (*upper)[at + 1] = b, (*lower)[at] = c, (*lower)[at + 1] = d;
}

INLINE void unit_multiply(int part, const MatrixStage *stage, const int *sources, int first,
                          const void *square, Run *sums) {
  const int lane = part & 31;
  Words weights[4];
  UNROLL
  for (int i = 0; i < 4; i++) weights[i] = ((const Words *)square)[i * 32 + lane];
  UNROLL
  for (int step = 0; step < 2; step++) {
    UNROLL
    for (int i = 0; i < 4; i++) {
      const int k = first + step * 16 + (lane >> 4) * 8;
      const Words input = load_fragment(&stage->halves[sources[i] * HALF_PITCH + k]);
      UNROLL
      for (int tile = 0; tile < 4; tile++)
        multiply_tile(input, weights[step * 2 + tile / 2], tile, &sums[2 * i], &sums[2 * i + 1]);
    }
  }
}

// The order of a board's squares in team memory. A halo of zeros surrounds each board, so each tap
// of a 3x3 convolution is the same GEMM on a shifted address, with no test for the board's edge.
//
// A cell is the place of one square. A rank has nine cells and a board nine ranks: the ninth cell
// and the ninth rank are zeros. Neighbours share them, so the cell after one rank is also the cell
// before the next. Ten more cells of zeros precede the first board.
#pragma once

#include "offload/platform/mma/mma.h"

enum { RANK_CELLS = 9, BOARD_CELLS = 9 * RANK_CELLS, FIRST_CELL = RANK_CELLS + 1 };

// From a square's cell to the cell that a tap reads. For taps up to 8, tap * 11 / 32 is tap / 3.
INLINE int tap_shift(int taps, unsigned tap) {
  return taps == 1 ? 0 : (int)(tap + tap * 11 / 32 * (RANK_CELLS - 3)) - FIRST_CELL;
}

// The whole team calls it. Afterwards only squares are written, so the halo stays zero. In int8 a
// zero is the byte `zero_point`.
INLINE void clear_team_memory(MmaVector *vectors, int count, int zero_point) {
  typedef MmaActivation Numbers __attribute__((vector_size(sizeof(MmaVector))));
  const Numbers zeros = (Numbers){0} + (MmaActivation)(MMA_INTEGER ? zero_point : 0);
  for (int i = team_thread(); i < count; i += TEAM_THREADS) vectors[i] = (MmaVector)zeros;
}

// The fused tower on one board with two teams, for a batch that leaves half the multiprocessors
// idle. One team would spend most of its time reading the weights, so each of the two multiplies by
// half of them. They exchange their sums through device memory, and both run the whole epilogue. So
// both keep the whole board, and the result has the same bits as from one team. Included by
// tower.h.
#pragma once

#include "offload/net/tower_epilogue.h"
#include "offload/platform/simt/team_pair.h"

enum { HALF_N = BLOCK_N / 2 };

_Static_assert(!HAS_PAIRS || +BLOCK_N == +PAIRED_CHANNELS, "the exchange has room for a block");

// One team's state.
typedef struct {
  GridBarrier *barrier; // NULL if the board has only this team
  ExchangedSums *sums;
  PairRole role;
  bool paired;
  uint32_t exchanges; // so far
} TowerPair;

// Where the thread's vector number `j` of its own row number `i` is exchanged, if the first of the
// GEMM's columns is `first_column`. A team may write one exchange while the other reads the last.
INLINE SumVector *exchanged_vector(TowerBlock block, TowerPair pair, int first_column, int i,
                                   int j) {
  uint32_t(*const sums)[PAIRED_CHANNELS] = (*pair.sums)[pair.exchanges % 2];
  return (SumVector *)(&sums[own_row(block, 0)][first_column + own_channel(block, j)] +
                       row_step(i) * PAIRED_CHANNELS);
}

// `d` has the HALF_N columns of this team's share as its first, and gets all `columns` of both.
INLINE void exchange_sums(TowerBlock block, TowerPair *pair, int columns, Accumulators *d) {
  const int own_first = (int)pair->role * HALF_N;
  GPU_UNROLL
  for (int j = 0; j < OWN_VECTORS; j++) {
    if (own_channel(block, j) >= HALF_N || own_first + own_channel(block, j) >= columns) continue;
    GPU_UNROLL
    for (int i = 0; i < BOARD_ROWS; i++)
      *exchanged_vector(block, *pair, own_first, i, j) = get_sums(d, i, j);
  }
  pair_barrier(pair->barrier, pair->exchanges);
  if (WIDE_TILES) { // a thread has one vector in each half, and has itself computed one of them
    const bool first = pair->role == FIRST_TEAM;
    if (HALF_N - own_first + own_channel(block, 0) < columns) {
      GPU_UNROLL
      for (int i = 0; i < BOARD_ROWS; i++) {
        const SumVector own = get_sums(d, i, 0);
        const SumVector other = *exchanged_vector(block, *pair, HALF_N - own_first, i, 0);
        set_accumulators(d, i, 0, (ResultVector)(first ? own : other));
        set_accumulators(d, i, OWN_VECTORS - 1, (ResultVector)(first ? other : own));
      }
    }
  } else {
    for (int j = 0; j < OWN_VECTORS && own_channel(block, j) < columns; j++)
      for (int i = 0; i < BOARD_ROWS; i++)
        set_accumulators(d, i, j, (ResultVector)*exchanged_vector(block, *pair, 0, i, j));
  }
  pair->exchanges++;
}

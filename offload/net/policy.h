// Where a move stands in Lc0's policy.
#pragma once

#include "offload/chess/attacks.h"
#include "offload/net/symmetry.h"

// A move as the network sees it.
typedef struct {
  Square from, to;
  int promotion; // 0 queen, 1 rook, 2 bishop; otherwise -1, as a knight's is a plain move
} Seen;

INLINE Seen seen_move(Board b, Move move, int transform) {
  const bool crowned = is_promotion(b, move) && move_kind(move) != KNIGHT;
  return (Seen){transformed(move_from(move), transform), transformed(move_to(move), transform),
                crowned ? QUEEN - (int)move_kind(move) : -1};
}

// Lc0 lists the plain moves by origin and destination, then the promotions likewise.
INLINE int policy_index(Seen move) {
  enum { PLAIN_MOVES = 1792 };
  if (move.promotion >= 0)
    return PLAIN_MOVES + 3 * (2 * (move.from & 7) + (move.to & 7)) + move.promotion;
  return (int)attack_tables.reach_below[move.from] +
         count_bits(reach(move.from) & (bit(move.to) - 1));
}

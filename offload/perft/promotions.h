// Promotions are loud, but the four to one square often have the same replies.
//
// The replies depend on the new piece only if it attacks their king or a square that the king could
// enter, or pins a piece against it. If none of those squares lies on its diagonals, a queen has
// the replies of a rook, and so on. One move is then played for all that are alike.
#pragma once

#include "offload/perft/queue.h"

// Queues the promotion to `kind`, to stand for so many `moves`.
INLINE void enqueue_alike(QueueWriter writer, MoveSet set, PieceKind kind, int moves) {
  if (moves == 0) return;
  set.kind = kind;
  set.special = (moves - 1) << ALIKE_SHIFT;
  enqueue(writer, LOUD_MOVES, set);
}

// `watched` has their king, and the squares that it could enter.
INLINE void enqueue_promotions(QueueWriter writer, PawnTargets targets, Bitboard watched) {
  // One loop takes the three steps of 7, 8 and 9 squares, with a byte for each.
  Bitboard rest = targets.left >> 56 | targets.ahead >> 56 << 8 | targets.right >> 56 << 16;
  while (rest) {
    const int index = take_bit(&rest);
    const Square to = 56 + index % 8;
    const bool diagonals_matter = lines_through(to).diagonal & watched;
    const bool straights_matter = lines_through(to).straight & watched;
    const bool jumps_matter = knight_attacks(to) & watched;
    int knight = 1, bishop = 1, rook = 1, queen = 1;
    if (!diagonals_matter) rook += queen, queen = 0;
    if (!straights_matter) bishop += queen, queen = 0;
    if (!diagonals_matter && !straights_matter) bishop += rook, rook = 0;
    if (!diagonals_matter && !jumps_matter) bishop += knight, knight = 0;

    const MoveSet set = {bit(to), to - 7 - index / 8};
    enqueue_alike(writer, set, KNIGHT, knight);
    enqueue_alike(writer, set, BISHOP, bishop);
    enqueue_alike(writer, set, ROOK, rook);
    enqueue_alike(writer, set, QUEEN, queen);
  }
}

// The calm moves for which piece_replies.h's two changes do not simply add, and by how much its sum
// is then wrong. In each, one piece of theirs has to do with both the origin and the destination.
#pragma once

#include "offload/perft/piece_replies.h"

// For the `calm` moves of a slider along the ray of one of `pieces`, their sliders that face it.
//
// The sum lengthens that ray by all the squares behind our slider, as if the slider had left the
// line. In truth the ray ends where the slider does. The sum has shortened it for a move towards
// their slider, but a move away lengthens it by the distance moved.
INLINE int facing_correction(Board b, MoveSet calm, Bitboard pieces) {
  Bitboard facing = calm.attacks & pieces;
  if (calm.kind == BISHOP) facing &= diagonal_sliders(b);
  if (calm.kind == ROOK) facing &= straight_sliders(b);
  if (calm.kind == QUEEN) facing = aligned_sliders(b, calm.from, facing);
  int correction = 0;
  while (facing) {
    const Square slider = take_bit(&facing);
    const Bitboard behind = beyond(slider, calm.from) & calm.attacks;
    const Bitboard along = calm.targets & (bit(slider) | between(slider, calm.from) | behind);
    correction -= count_bits(along) * count_bits(behind & ~their_pieces(b));
    for (Bitboard rest = along & behind; rest;)
      correction += count_bits(between(calm.from, take_bit(&rest))) + 1;
  }
  return correction;
}

// The squares that `pieces`, their pawns, would push to or capture on.
INLINE Bitboard pawn_reach(Bitboard pieces) {
  return pieces >> 8 | (pieces & RANK(7)) >> 16 | diagonally_below(pieces);
}

// For the `calm` moves of a slider or the king that stands within reach of `pieces`, their pawns.
INLINE int pawn_contact_correction(Board b, MoveSet calm, Bitboard pieces) {
  const Bitboard origin = bit(calm.from);
  const int moves = origin & RANK(1) ? 4 : 1; // for each pawn move to the origin
  int correction = 0;
  // Leaving the origin takes no capture from a pawn that is itself captured,
  if (calm.kind != ROOK)
    correction += moves * count_bits(calm.targets & pieces & pawn_attacks(calm.from));
  if (calm.kind == BISHOP) return correction;
  // and frees no push for it.
  if (calm.targets & pieces & origin << 8) correction -= moves;
  // Nor does it free a double push, if the move ends on another of that push's three squares.
  if (origin & double_push_squares(pieces, ~all_pieces(b)))
    correction -=
        count_bits(calm.targets & FILE_A << (calm.from & 7) & (RANK(5) | RANK(6) | RANK(7)));
  return correction;
}

// The same two cases for our `calm` pawn moves. A pawn that we capture was attacking ours, and a
// push to the sixth rank does not free the double push of a pawn on the seventh.
INLINE int pawn_against_pawn_correction(PawnTargets calm, Bitboard pieces) {
  return count_bits((calm.left | calm.right) & pieces) -
         count_bits(calm.ahead & (pieces & RANK(7)) >> 8);
}

// The replies of their pawns and pieces, other than the king, summed over our calm moves.
//
// Each has the moves that it has now, unless it is captured. Beyond that, a move of ours changes
// them through its origin and through its destination, and the two changes add:
//
//   leaving a square    lengthens the rays that ended there, frees pawn pushes, ends pawn captures
//   arriving on one     does the reverse
//   capturing on one    lets each piece that defended it take back
//
// So the sum needs only how many calm moves leave each square, and how many end on it. The changes
// do not add when one piece of theirs has to do with both squares. slider_replies sees to our
// pawns' moves along a ray, and corrections.h to the rest.
#pragma once

#include "offload/chess/generate.h"
#include "offload/perft/square_counts.h"

// All the calm moves of a position, with its pin moves.
typedef struct {
  SquareCounts counts;
  int total;
  PawnTargets pawns;
} CalmMoves;

// The squares on which a piece is the only obstacle to a double push by one of `pieces`, their
// pawns.
INLINE Bitboard double_push_squares(Bitboard pieces, Bitboard empty) {
  const Bitboard first = (pieces & RANK(7)) >> 8;
  return (first & empty << 8) | (first & empty) >> 8;
}

INLINE Bitboard select_bits(Bitboard mask, Bitboard inside, Bitboard outside) {
  return (mask & inside) | (~mask & outside);
}

INLINE Bitboard majority(Bitboard a, Bitboard b, Bitboard c) { return (a & b) | (c & (a | b)); }

// The replies of `pieces`, their pawns, with a promotion as one.
INLINE int pawn_replies(Board b, const CalmMoves *calm, Bitboard pieces) {
  const Bitboard ours = our_pieces(b), empty = ~all_pieces(b), theirs = their_pieces(b);
  const Bitboard ahead = pieces >> 8, twice = double_push_squares(pieces, empty);
  const Bitboard left = down_left(pieces), right = down_right(pieces);

  // The pawns that can make each kind of move now. They lose it by being captured.
  const Bitboard can_push = (ahead & empty) << 8, can_push_twice = (twice & empty & RANK(5)) << 16;
  const Bitboard can_take_left = (left & ours) << 9, can_take_right = (right & ours) << 7;
  const int moves = count_bits(can_push) + count_bits(can_push_twice) + count_bits(can_take_left) +
                    count_bits(can_take_right);

  // A move that is counted on a square gains a reply for each of two sets that has the square, and
  // loses one for each of four others. Those four are negated, so that all six add as bits, to 4
  // more than the truth.
  const Bitboard terms[6] = {
      select_bits(ours, ahead, left),
      select_bits(ours, twice, right),
      ~select_bits(theirs, can_push, select_bits(ours, left, ahead)),
      ~select_bits(theirs, can_push_twice, select_bits(ours, right, twice)),
      ~can_take_left,
      ~can_take_right,
  };
  const Bitboard sums[2] = {terms[0] ^ terms[1] ^ terms[2], terms[3] ^ terms[4] ^ terms[5]};
  const Bitboard carries[3] = {majority(terms[0], terms[1], terms[2]),
                               majority(terms[3], terms[4], terms[5]), sums[0] & sums[1]};
  // Without the 4, the third bit is the sign of a number in two's complement.
  const Bitboard ones = sums[0] ^ sums[1], twos = carries[0] ^ carries[1] ^ carries[2];
  const Bitboard negative = ~majority(carries[0], carries[1], carries[2]);
  return calm->total * moves + sum_counts(&calm->counts, ORIGIN_PLANES, ones) +
         2 * sum_counts(&calm->counts, ORIGIN_PLANES, twos) -
         4 * sum_counts(&calm->counts, ORIGIN_PLANES, negative);
}

// The moves that a piece has now, after each calm move that does not capture it, and its
// recaptures.
INLINE int moves_and_recaptures(Board b, const CalmMoves *calm, Square square, Bitboard attacks) {
  const Bitboard theirs = their_pieces(b);
  const int survives = calm->total - count_at(&calm->counts, CAPTURE_PLANES, square);
  return survives * count_bits(attacks & ~theirs) +
         sum_counts(&calm->counts, CAPTURE_PLANES, attacks & theirs);
}

// The replies of their slider on `slider` along the lines of `kind`, BISHOP or ROOK.
INLINE int slider_replies(Board b, const CalmMoves *calm, PieceKind kind, Square slider) {
  const SquareCounts *const counts = &calm->counts;
  const SquareTables *const tables = &attack_tables.squares[slider];
  const Bitboard occupied = all_pieces(b), theirs = their_pieces(b);
  const Bitboard attacks = piece_attacks(kind, slider, occupied);
  int replies = moves_and_recaptures(b, calm, slider, attacks);

  // The magic's mask leaves out the end of each ray, beyond which there is nothing to gain or lose.
  const Bitboard inner = kind == ROOK ? tables->straight_magic.mask : tables->diagonal_magic.mask;
  const Bitboard touched = attacks & ~theirs & inner & nonzero_counts(counts);
  for (Bitboard rest = touched & ~occupied; rest;) {
    const Square square = take_bit(&rest);
    replies -= count_at(counts, ARRIVAL_PLANES, square) *
               count_bits(beyond(slider, square) & attacks & ~theirs);
  }
  const Bitboard origins = touched & occupied;
  if (!origins) return replies;
  const Bitboard through = piece_attacks(kind, slider, occupied ^ origins);

  // A pawn that moves along the ray still ends it. If it moves away, the ray gains one square.
  const PawnTargets pawns = calm->pawns;
  Bitboard along, twice_along = 0;
  if (kind == ROOK) {
    const Bitboard file = FILE_A << (slider & 7);
    along = pawns.ahead >> 8 & file;
    twice_along = pawns.twice >> 16 & file;
    replies += (along & origins) > bit(slider);
  } else {
    along = (pawns.left & bit(slider)) >> 7 | (pawns.right & bit(slider)) >> 9;
    replies += count_bits(((pawns.left & origins << 7) | (pawns.right & origins << 9)) & through);
  }
  for (Bitboard rest = origins; rest;) {
    const Square square = take_bit(&rest);
    const int leaving =
        count_at(counts, ORIGIN_PLANES, square) - has(along, square) - has(twice_along, square);
    replies += leaving * count_bits(beyond(slider, square) & through & ~theirs);
  }
  return replies;
}

// The replies of `pieces`, which are theirs and not pinned.
INLINE int piece_replies(Board b, const CalmMoves *calm, Bitboard pieces) {
  // The second pass adds the other three promotions. As a second call, whose sets are known to lie
  // in the low half of a word, Clang 19 miscompiles it for AMD.
  int replies = 0;
  NO_UNROLL
  for (int times = 1; times <= 3; times += 2) {
    const Bitboard counted = pieces & pawns(b) & (times == 1 ? ~(Bitboard)0 : RANK(2));
    if (!counted) break;
    replies += times * pawn_replies(b, calm, counted);
  }
  for (Bitboard rest = pieces & knights(b); rest;) {
    const Square knight = take_bit(&rest);
    replies += moves_and_recaptures(b, calm, knight, knight_attacks(knight));
  }
  for (Bitboard rest = pieces & diagonal_sliders(b); rest;)
    replies += slider_replies(b, calm, BISHOP, take_bit(&rest));
  for (Bitboard rest = pieces & straight_sliders(b); rest;)
    replies += slider_replies(b, calm, ROOK, take_bit(&rest));
  return replies;
}

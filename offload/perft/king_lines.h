// Checks and pins against their king: which of our moves make them, and what they do to the
// replies.
#pragma once

#include "offload/chess/generate.h"

typedef struct {
  Bitboard diagonal_checks, straight_checks; // a slider of ours gives check from these squares,
  Bitboard diagonal_pins, straight_pins;     // and gives check or pins a piece from these
  Bitboard pinned, pinners;                  // the pins that there are now
  Bitboard pin_lines;                        // the squares between their king and a pinner
  Bitboard discoverers;                      // our pieces here may uncover a check or a pin
} KingLines;

INLINE KingLines find_king_lines(Board b, Square king) {
  const Bitboard occupied = all_pieces(b), ours = our_pieces(b), theirs = their_pieces(b);
  KingLines lines = {bishop_attacks(king, occupied), rook_attacks(king, occupied)};
  lines.diagonal_pins = bishop_attacks(king, occupied & ~(lines.diagonal_checks & theirs));
  lines.straight_pins = rook_attacks(king, occupied & ~(lines.straight_checks & theirs));
  for (Bitboard rest = aligned_sliders(b, king, ours); rest;) {
    const Square slider = take_bit(&rest);
    const Bitboard line = between(king, slider);
    if (more_than_one(line & theirs) || more_than_one(line & ours)) continue;
    if (line & ours) {
      lines.discoverers |= line;
    } else {
      lines.pinners |= bit(slider);
      lines.pin_lines |= line;
    }
  }
  lines.pinned = lines.pin_lines & theirs;
  return lines;
}

// The moves of `pieces`, their pawns, that end on `allowed`, which has none of their own pieces.
INLINE int their_pawn_moves(Bitboard pieces, Bitboard occupied, Bitboard allowed) {
  const Bitboard ahead = pieces >> 8 & ~occupied, twice = (ahead & RANK(6)) >> 8 & ~occupied;
  // Only two captures can end on one square.
  const Bitboard right = down_right(pieces) & occupied & allowed;
  const Bitboard others = (ahead | twice | (down_left(pieces) & occupied)) & allowed;
  const int promotions = count_bits(right & RANK(1)) + count_bits(others & RANK(1));
  return count_bits(right) + count_bits(others) + 3 * promotions;
}

// The moves of their pieces on `squares` that end on `allowed`, after our `move`, which is not
// special. Their king's moves are left out, and pins are ignored.
INLINE int their_moves_after(Board b, Move move, Bitboard squares, Bitboard allowed) {
  const Bitboard to = bit(move_to(move)), occupied = (all_pieces(b) ^ bit(move_from(move))) | to;
  const Bitboard theirs = their_pieces(b) & ~to, pieces = theirs & squares;
  allowed &= ~theirs;
  int moves = their_pawn_moves(pieces & pawns(b), occupied, allowed);
  for (Bitboard rest = pieces & knights(b); rest;)
    moves += count_bits(knight_attacks(take_bit(&rest)) & allowed);
  for (Bitboard rest = pieces & diagonal_sliders(b); rest;)
    moves += count_bits(bishop_attacks(take_bit(&rest), occupied) & allowed);
  for (Bitboard rest = pieces & straight_sliders(b); rest;)
    moves += count_bits(rook_attacks(take_bit(&rest), occupied) & allowed);
  return moves;
}

// The replies to a check that capture the checker or block it. A pinned piece can do neither.
INLINE int captures_and_blocks(Board b, Move check, Bitboard pinned) {
  const Square to = move_to(check);
  return their_moves_after(b, check, ~pinned, between(their_king(b), to) | bit(to));
}

// The moves of the piece that `pinner` pins, all of which are along the line of the pin.
INLINE int pinned_moves(Board b, Square king, Square pinner) {
  const Bitboard line = between(king, pinner), piece = line & all_pieces(b);
  if (piece & pawns(b)) return their_pawn_moves(piece, all_pieces(b), line | bit(pinner));
  return aligned_sliders(b, king, piece) ? count_bits(line) : 0;
}

// Marks a pin move that is made by a pinner. Any other pin move makes a new pin.
enum { BY_PINNER = SPECIAL };

// What must be added to the replies to a pin move, once they have been summed as a calm move's.
//
// For a new pin that sum has all the moves of the piece, and those that leave the line must go. For
// a pinner's move it has none of them, and the piece is free unless the pinner stayed on the line.
INLINE int pin_correction(Board b, Move move) {
  const Square king = their_king(b), from = move_from(move), to = move_to(move);
  const bool by_pinner = move & BY_PINNER;
  const Bitboard piece = between(king, by_pinner ? from : to) & their_pieces(b);
  const Bitboard line = between(king, to) | bit(to);
  const Bitboard counted = !by_pinner ? ~line : line & piece ? line : ~(Bitboard)0;
  const int moves = their_moves_after(b, move, piece, counted);
  return by_pinner ? moves : -moves;
}

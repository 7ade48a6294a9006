// A position as a quad-bitboard of 32 bytes, and how a move changes it.
//
// The board is always oriented for the side to move ("us"), whose pawns go up, and playing a move
// flips it vertically. So no code depends on colour, and two positions with the same side to move
// are equal exactly when their four words are.
#pragma once

#include "offload/chess/bitboard.h"

// A square's piece, as three bits: bit 0 is in the board's `diagonal` bitboard, bit 1 in `straight`
// and bit 2 in `other`.
typedef enum {
  NOTHING = 0,
  BISHOP = 1,
  ROOK = 2,
  QUEEN = 3,
  PAWN = 4,
  KNIGHT = 5,
  CASTLING_ROOK = 6, // a rook that still has its castling right
  KING = 7,
} PieceKind;

typedef struct {
  _Alignas(16) Bitboard ours; // our pieces, and the (empty) en passant square if there is one
  Bitboard diagonal, straight, other;
} Board;

INLINE Bitboard all_pieces(Board b) { return b.diagonal | b.straight | b.other; }
INLINE Bitboard our_pieces(Board b) { return b.ours & all_pieces(b); }
INLINE Bitboard their_pieces(Board b) { return ~b.ours & all_pieces(b); }
INLINE Bitboard en_passant_square(Board b) { return b.ours & ~all_pieces(b); }

// The pieces of both sides.
INLINE Bitboard pawns(Board b) { return b.other & ~b.diagonal & ~b.straight; }
INLINE Bitboard knights(Board b) { return b.other & b.diagonal & ~b.straight; }
INLINE Bitboard bishops(Board b) { return b.diagonal & ~b.straight & ~b.other; }
INLINE Bitboard rooks(Board b) { return b.straight & ~b.diagonal; }
INLINE Bitboard queens(Board b) { return b.diagonal & b.straight & ~b.other; }
INLINE Bitboard kings(Board b) { return b.diagonal & b.straight & b.other; }
INLINE Bitboard castling_rooks(Board b) { return rooks(b) & b.other; }
INLINE Bitboard diagonal_sliders(Board b) { return b.diagonal & ~b.other; }
INLINE Bitboard straight_sliders(Board b) { return b.straight & ~(b.diagonal & b.other); }

INLINE Square our_king(Board b) { return only_bit(kings(b) & b.ours); }
INLINE Square their_king(Board b) { return only_bit(kings(b) & ~b.ours); }

// The piece on `square` as it will be after it moves: a castling rook becomes a plain one.
INLINE PieceKind kind_at(Board b, Square square) {
  const int kind =
      has(b.diagonal, square) | has(b.straight, square) << 1 | has(b.other, square) << 2;
  return kind == CASTLING_ROOK ? ROOK : (PieceKind)kind;
}

INLINE bool same_board(Board a, Board b) {
  return !((a.ours ^ b.ours) | (a.diagonal ^ b.diagonal) | (a.straight ^ b.straight) |
           (a.other ^ b.other));
}

// The same board, through `opaque`. Between the parts of a long kernel it keeps the piece sets
// above from filling a GPU's registers, since each is cheaper to derive again.
INLINE Board opaque_board(Board b) {
  return (Board){opaque(b.ours), opaque(b.diagonal), opaque(b.straight), opaque(b.other)};
}

// The board from the other side's point of view, without the en passant square.
INLINE Board flip_board(Board b) {
  return (Board){flip(their_pieces(b)), flip(b.diagonal), flip(b.straight), flip(b.other)};
}

// Bits 0-5 hold the origin, 6-11 the destination, and 12-14 the PieceKind that arrives there.
// SPECIAL is set for a double pawn push, an en passant capture or castling. In castling the
// destination is the rook's square.
typedef uint32_t Move;

enum { SPECIAL = 1 << 15 };

// An upper bound for any placement, reachable or not. A piece has at most 27 moves and a square
// receives at most 18, so m pieces of ours have at most min(27 m, 18 (64 - m)).
enum { MAX_MOVES = 704 };

INLINE Move make_move(Square from, Square to, PieceKind kind) {
  return from | to << 6 | kind << 12;
}
INLINE Square move_from(Move move) { return (Square)(move & 63); }
INLINE Square move_to(Move move) { return (Square)(move >> 6 & 63); }
INLINE PieceKind move_kind(Move move) { return (PieceKind)(move >> 12 & 7); }
INLINE bool is_castling(Move move) { return move & SPECIAL && move_kind(move) == KING; }

INLINE bool is_en_passant(Move move) {
  return move & SPECIAL && move_kind(move) == PAWN && move_to(move) - move_from(move) != 16;
}

INLINE bool is_promotion(Board b, Move move) {
  return move_kind(move) != PAWN && has(pawns(b), move_from(move));
}

INLINE bool is_capture(Board b, Move move) {
  return has(their_pieces(b), move_to(move)) || is_en_passant(move);
}

// Where king and rook stand after castling.
INLINE Square castled_king(Square king, Square rook) { return (king & 56) + (rook > king ? 6 : 2); }
INLINE Square castled_rook(Square king, Square rook) { return (king & 56) + (rook > king ? 5 : 3); }

// Copy-make: returns the board after a move, flipped for the other side. A double push sets the en
// passant square if one of their pawns stands beside the pawn, pinned or not.
INLINE Board play(Board b, Move move) {
  const Bitboard to = bit(move_to(move)), stays = ~(bit(move_from(move)) | to);
  Bitboard theirs = their_pieces(b) & stays;
  b.diagonal = (b.diagonal & stays) | (move & BISHOP << 12 ? to : 0);
  b.straight = (b.straight & stays) | (move & ROOK << 12 ? to : 0);
  b.other = (b.other & stays) | (move & PAWN << 12 ? to : 0);
  if (move_kind(move) == KING) b.other &= ~(rooks(b) & RANK(1));

  if (move & SPECIAL) {
    if (is_castling(move)) {
      const Bitboard king = bit(castled_king(move_from(move), move_to(move)));
      const Bitboard rook = bit(castled_rook(move_from(move), move_to(move)));
      b.diagonal = (b.diagonal & ~to) | king;
      b.straight = (b.straight & ~to) | king | rook;
      b.other = (b.other & ~to) | king;
    } else if (is_en_passant(move)) {
      b.other &= ~(to >> 8);
      theirs &= ~(to >> 8);
    } else if (beside(to) & pawns(b) & theirs) {
      theirs |= to >> 8;
    }
  }
  return (Board){flip(theirs), flip(b.diagonal), flip(b.straight), flip(b.other)};
}

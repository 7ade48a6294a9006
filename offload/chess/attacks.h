// Attack tables. They are constants, which make_tables.c writes during the build.
#pragma once

#include "offload/chess/bitboard.h"

// Fixed-shift magic bitboards: a slider's attacks are at index (occupied & mask) * factor >> (64 -
// bits) of its square's row. Every square has the same `bits`, so the rows are sparse, but a lookup
// needs no third load for a shift or an offset.
typedef struct {
  _Alignas(16) Bitboard mask;
  uint64_t factor;
} Magic;

enum { DIAGONAL_BITS = 9, STRAIGHT_BITS = 12 };

typedef struct {
  _Alignas(16) Bitboard diagonal;
  Bitboard straight;
} Lines;

typedef struct {
  _Alignas(16) Bitboard knight;
  Bitboard king;
} LeaperAttacks;

// What is known of one square. Its size is no power of two: a GPU then finds the address with one
// multiply-add, and not with two instructions of the integer pipeline, which limits perft.
typedef struct {
  Magic diagonal_magic, straight_magic;
  Lines lines; // on an empty board
  LeaperAttacks steps;

  // The squares from which a piece attacks any neighbour of this square, on an empty board.
  Lines near_lines;
  LeaperAttacks near_steps;

  Bitboard pawn;   // the squares that a pawn of ours attacks
  Bitboard colour; // the squares of this one's colour
} SquareTables;

// The squares of the first rank that must be empty for castling, and those that the king stands on
// or crosses, which must not be attacked.
typedef struct {
  _Alignas(16) Bitboard empty;
  Bitboard king_path;
} CastlingSquares;

typedef struct {
  SquareTables squares[64];
  CastlingSquares castling[8 * 8]; // by the king's file and the rook's

  // The index in Lc0's policy of the first move from this square: the number of queen and knight
  // moves from all lower squares.
  uint64_t policy_offset[64];

  // For two squares on a line: the squares between them, and those past the second.
  Bitboard between[64 * 64], beyond[64 * 64];

  Bitboard diagonal[64 << DIAGONAL_BITS], straight[64 << STRAIGHT_BITS];
} AttackTables;

BEGIN_DEVICE_DATA
extern TABLE_CONST AttackTables attack_tables;
END_DEVICE_DATA

INLINE uint32_t magic_index(Magic magic, int bits, Square square, Bitboard occupied) {
  const uint32_t top = (uint32_t)((occupied & magic.mask) * magic.factor >> 32);
  return (uint32_t)square << bits | top >> (32 - bits);
}

INLINE Bitboard bishop_attacks(Square square, Bitboard occupied) {
  const Magic magic = attack_tables.squares[square].diagonal_magic;
  return attack_tables.diagonal[magic_index(magic, DIAGONAL_BITS, square, occupied)];
}

INLINE Bitboard rook_attacks(Square square, Bitboard occupied) {
  const Magic magic = attack_tables.squares[square].straight_magic;
  return attack_tables.straight[magic_index(magic, STRAIGHT_BITS, square, occupied)];
}

INLINE Bitboard knight_attacks(Square square) { return attack_tables.squares[square].steps.knight; }
INLINE Bitboard king_attacks(Square square) { return attack_tables.squares[square].steps.king; }
INLINE Bitboard pawn_attacks(Square square) { return attack_tables.squares[square].pawn; }
INLINE Lines lines_through(Square square) { return attack_tables.squares[square].lines; }

// Where a queen or a knight could go on an empty board.
INLINE Bitboard queen_or_knight_attacks(Square square) {
  return lines_through(square).diagonal | lines_through(square).straight | knight_attacks(square);
}

INLINE Bitboard between(Square a, Square b) { return attack_tables.between[a * 64 + b]; }
INLINE Bitboard beyond(Square a, Square b) { return attack_tables.beyond[a * 64 + b]; }

INLINE CastlingSquares castling_squares(int king_file, int rook_file) {
  return attack_tables.castling[king_file * 8 + rook_file];
}

// Squares and bitboards. a1 is square 0, h1 is 7 and h8 is 63.
#pragma once

#include <stdbool.h>

#include "offload/platform/simt/bits.h"

typedef uint64_t Bitboard;
typedef int Square;

#define RANK(number) ((Bitboard)0xff << 8 * ((number) - 1))
#define FILE_A ((Bitboard)0x0101010101010101)
#define FILE_H (FILE_A << 7)

INLINE Bitboard bit(Square square) { return (Bitboard)1 << square; }
INLINE bool has(Bitboard set, Square square) { return bit_at(set, square); }
INLINE bool more_than_one(Bitboard set) { return (set & (set - 1)) != 0; }

// Reverses the ranks.
INLINE Bitboard flip(Bitboard set) { return reverse_bytes(set); }

INLINE Bitboard up_left(Bitboard set) { return set << 7 & ~FILE_H; }
INLINE Bitboard up_right(Bitboard set) { return set << 9 & ~FILE_A; }
INLINE Bitboard down_left(Bitboard set) { return set >> 9 & ~FILE_H; }
INLINE Bitboard down_right(Bitboard set) { return set >> 7 & ~FILE_A; }
INLINE Bitboard diagonally_above(Bitboard set) { return up_left(set) | up_right(set); }
INLINE Bitboard diagonally_below(Bitboard set) { return down_left(set) | down_right(set); }
INLINE Bitboard beside(Bitboard set) { return (set << 1 & ~FILE_A) | (set >> 1 & ~FILE_H); }

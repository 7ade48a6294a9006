// A small counter for each of the 64 squares, bit-sliced: planes[i] holds bit i of all of them.
//
// The calm moves of a position are counted in one of these. On an empty square it has the moves
// that arrive there, on a piece of theirs the moves that capture it, and on one of ours the moves
// that it makes.
#pragma once

#include "offload/chess/bitboard.h"

// The planes that each kind of square needs. A queen has up to 27 moves. The others are limited by
// full_squares.
enum { CAPTURE_PLANES = 2, ARRIVAL_PLANES = 3, ORIGIN_PLANES = 5 };

typedef struct {
  Bitboard planes[ORIGIN_PLANES];
} SquareCounts;

// The squares that can count no further move to them: those with 6 arrivals, or with 2 captures.
INLINE Bitboard full_squares(const SquareCounts *counts, Bitboard theirs) {
  return counts->planes[1] & (counts->planes[2] | theirs);
}

// Adds 1 to the counter of each of `squares`, with a ripple carry. Those counters are below 7.
INLINE void increment_counts(SquareCounts *counts, Bitboard squares) {
  UNROLL
  for (int i = 0; i < ARRIVAL_PLANES; i++) {
    const Bitboard carry = counts->planes[i] & squares;
    counts->planes[i] ^= squares;
    squares = carry;
  }
}

// Sets a counter that was 0 to a number of `planes` bits.
INLINE void set_count(SquareCounts *counts, int planes, Square square, int count) {
  UNROLL
  for (int i = 0; i < planes; i++) {
    // Bit i of the count, copied to all 32. A GPU then needs no 64-bit shift for each plane.
    const uint32_t copies = (int32_t)((uint32_t)count << (31 - i)) >> 31;
    counts->planes[i] |= bit(square) & ((Bitboard)copies << 32 | copies);
  }
}

INLINE int count_at(const SquareCounts *counts, int planes, Square square) {
  int total = 0;
  UNROLL
  for (int i = 0; i < planes; i++) total |= has(counts->planes[i], square) << i;
  return total;
}

INLINE int sum_counts(const SquareCounts *counts, int planes, Bitboard squares) {
  int total = 0;
  UNROLL
  for (int i = 0; i < planes; i++) total += count_bits(counts->planes[i] & squares) << i;
  return total;
}

INLINE Bitboard nonzero_counts(const SquareCounts *counts) {
  Bitboard squares = 0;
  UNROLL
  for (int i = 0; i < ORIGIN_PLANES; i++) squares |= counts->planes[i];
  return squares;
}

// The A operand of an MMA: a matrix in team memory, with a row for each square of a board or each
// position. Included by mma.h.
#pragma once

// The unit of the layout: VECTOR_SIZE neighbouring elements of one row. On matrix units it is 16
// bytes.
typedef MmaElement MmaVector
    __attribute__((vector_size(VECTOR_SIZE * sizeof(MmaElement)), may_alias));

// The offset and the strides count MmaVectors. Eight rows are a rank, and 64 a board.
typedef struct {
  const MmaVector *base;
  int offset; // of row 0 and k = 0
  int row_stride, rank_stride, board_stride, k_stride;

  // A swizzled tile has aligned rows of 128 bytes. The vectors of a row are permuted by the row's
  // address, so that one k of eight rows falls in different memory banks.
  bool swizzled;

  // An interleaved tile has two boards. Its rows are the first rank of the one and of the other,
  // then the second rank of each, and so on.
  bool interleaved;

  // The vectors of padding after each pair of rows in a rank. With any, tile_from_row() of an odd
  // row gives a tile whose only valid rows are multiples of eight.
  int pair_padding;
} SharedTile;

// The square, counted through both boards, that a row of an interleaved tile holds.
INLINE unsigned interleaved_square(unsigned row) {
  return row / 8 % 2 * 64 + row / 16 * 8 + row % 8;
}

INLINE int row_offset(SharedTile tile, unsigned row) {
  if (tile.interleaved) row = interleaved_square(row);
  return (int)(row % 8) * tile.row_stride + (int)(row % 8 / 2) * tile.pair_padding +
         (int)(row % 64 / 8) * tile.rank_stride + (int)(row / 64) * tile.board_stride;
}

// The tile whose row 0 is `row`. The rows that are then read from it must not cross the end of a
// rank or a board, unless `row` is the start of one.
INLINE SharedTile tile_from_row(SharedTile tile, unsigned row) {
  tile.offset += row_offset(tile, row);
  return tile;
}

// The tile whose k = 0 is `k`, a multiple of VECTOR_SIZE. It must not be swizzled.
INLINE SharedTile tile_from_k(SharedTile tile, unsigned k) {
  tile.offset += (int)(k / VECTOR_SIZE) * tile.k_stride;
  return tile;
}

// The vector that holds element `k` of a row.
INLINE MmaVector *tile_vector(SharedTile tile, unsigned row, unsigned k) {
  MmaVector *const base = (MmaVector *)tile.base;
  const int vector = (int)(k / VECTOR_SIZE);
  if (!tile.swizzled) return base + (row_offset(tile, row) + vector * tile.k_stride) + tile.offset;
  const int first = tile.offset + row_offset(tile, row);
  const unsigned address = (unsigned)(uintptr_t)base / sizeof(MmaVector) + first;
  return base + (first + (vector ^ (int)(address >> 3 & 7)));
}

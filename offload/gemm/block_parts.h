// How the host divides pipelined.h's GEMM among its threads. A batch of few positions has fewer
// blocks than there are cores, so there each block is divided into parts, which different teams
// compute. A result's sum has the same order in any part, so its bits do not depend on the
// division.
//
// The kernel learns the number of parts from the number of sequences, which is then that multiple
// of the number of blocks. On a device a team always has whole blocks, and none of this is
// compiled.
#pragma once

#include "offload/gemm/pipeline_shape.h"

enum {
  HAS_PARTS = TEAM_THREADS == 1,
  MIN_PART_ROWS = 8,
  MIN_PART_MACS = 1 << 18, // some microseconds of work, which is what another team costs
};

_Static_assert(!HAS_PARTS || (MIN_PART_ROWS % PASS_ROWS == 0 && BLOCK_N / 2 % PANEL_N == 0),
               "a part is whole register tiles, and its weights are whole panels");

// Some rows of a block, and `columns` from its sequence's first column on. A narrow block is
// such a part too.
typedef struct {
  int first_row, end_row, columns;
} BlockPart;

INLINE bool has_row(BlockPart part, int row) {
  return !HAS_PARTS || (row >= part.first_row && row < part.end_row);
}

// How many of the `columns` that are left in C belong to the part.
INLINE int own_columns(BlockPart part, int columns) {
  return (HAS_PARTS || STAGED_WEIGHTS) && columns > part.columns ? part.columns : columns;
}

// The columns are halved first, because the halves share no weights. A GEMM that is one block wide
// keeps whole rows, which a layer norm in its epilogue needs.
INLINE int column_parts(int parts, int across) { return parts > 1 && across > 1 ? 2 : 1; }

INLINE int parts_of_block(int sequences, int m, int across) {
  const int blocks = divide_up(m, BLOCK_M) * across;
  return HAS_PARTS && sequences > blocks ? sequences / blocks : 1;
}

// Part `number` of a block's `parts`. Moves the sequence to the part's first column.
INLINE BlockPart take_part(int number, int parts, int across, BlockSequence *blocks) {
  const int halves = column_parts(parts, across), rows = BLOCK_M / (parts / halves);
  blocks->column += number % halves * (BLOCK_N / halves);
  return (BlockPart){number / halves * rows, (number / halves + 1) * rows, BLOCK_N / halves};
}

// The host's number of sequences, for `m` rows and so many teams.
static inline int host_sequence_count(int teams, int m, const PackedLayer *layer) {
  const int down = divide_up(m, BLOCK_M), across = divide_up(layer->n, BLOCK_N);
  if (down >= teams) return teams * across; // the same number for each team
  const int blocks = down * across, rows = m < BLOCK_M ? m : BLOCK_M;
  // In a block. A few rows take as long as a whole register tile.
  const int64_t macs =
      (int64_t)divide_up(rows, MIN_PART_ROWS) * MIN_PART_ROWS * BLOCK_N * layer->k * layer->taps;

  // The power of two that leaves the busiest team the least to do. Each part has a cost of its own,
  // because it copies the whole block's activations to team memory: about that of one more row.
  int best = 1, least = divide_up(blocks, teams) * (BLOCK_M + 1);
  for (int parts = 2; macs / parts >= MIN_PART_MACS; parts *= 2) {
    const int row_parts = parts / column_parts(parts, across);
    if (row_parts > 1 && (rows < BLOCK_M || BLOCK_M / row_parts < MIN_PART_ROWS)) break;
    const int cost = divide_up(blocks * parts, teams) * (BLOCK_M / parts + 1);
    if (cost < least) best = parts, least = cost;
  }
  return blocks * best;
}

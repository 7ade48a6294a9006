// The fp16 matrix product on sm_90a, built on tiles_nvidia.h. Included by matrix.h.
//
// Each 64 rows of a block are staged as a board whose planes are a ring. Slices of k are copied
// into it some way ahead of the product. The sums then cross team memory, to leave it in whole
// rows.
#pragma once

#ifndef X_ACROSS
#define X_ACROSS 2
#endif
enum {
  BLOCK_BOARDS = 2,
  HALF_ROWS = 64 * BLOCK_BOARDS,
  HALF_COLUMNS = 128 * X_ACROSS,
  HALF_TEAMS = 2 / X_ACROSS,

  RING_SLICE = 64,
  SLICES_AHEAD = 2 * X_ACROSS,
  RING_CHANNELS = (SLICES_AHEAD + 2) * RING_SLICE, // the slice before this one may still be in use
  RING_CELLS = BLOCK_BOARDS * RING_CHANNELS / RUN * PLANE_CELLS + FIRST_CELL,

  // A row has the first halves of its runs, a gap, and the second halves. No access then has a
  // bank conflict.
  SUMS_PITCH = HALF_COLUMNS + 4,
  SECOND_HALVES = HALF_COLUMNS / 2 + 4,
};

typedef union {
  KeptRun cells[RING_CELLS];
  float sums[HALF_ROWS * SUMS_PITCH];
} HalfStage;

INLINE int half_weight_index(int k, int column) { return tile_weight_index(k, column); }

typedef struct {
  const Product *product;
  Boards ring;
  int first_row;
} Feed;

// Starts the copies of one slice, as a group of their own.
INLINE void start_slice(const Feed *feed, unsigned first) {
  enum { RUNS = RING_SLICE / RUN };
  const Product *const product = feed->product;
  const unsigned thread = team_thread(), k = thread % RUNS * RUN;
  if ((int)(first + k) < product->depth) {
    UNROLL
    for (int i = 0; i < HALF_ROWS * RUNS / TEAM_THREADS; i++) {
      const unsigned own = i * (TEAM_THREADS / RUNS) | thread / RUNS % (TEAM_THREADS / RUNS);
      const int row = feed->first_row + (int)own, last = product->rows - 1;
      const size_t index = (size_t)(row < last ? row : last) * (product->depth + product->gap) + k;
      start_copy(board_cell(feed->ring, own / 64, own % 64, first % RING_CHANNELS + k),
                 (const Half *)product->input + index + first, true);
    }
  }
  __asm__ volatile("cp.async.commit_group;" ::: "memory");
}

INLINE void feed_ring(const void *context, int k) {
  __asm__ volatile("cp.async.wait_group %0;" : : "n"(SLICES_AHEAD - 1) : "memory");
  stage_barrier();
  start_slice(context, k + SLICES_AHEAD * RING_SLICE);
}

INLINE float *staged_sum(HalfStage *stage, unsigned row, unsigned column) {
  return &stage->sums[row * SUMS_PITCH + column / RUN * 4 + column % 4 +
                      column / 4 % 2 * SECOND_HALVES];
}

// Hands on the staged sums. All of a thread's addends are fetched before the first is overwritten.
INLINE void empty_stage(const Product *product, Cell corner, HalfStage *stage, RunSink sink,
                        const void *context) {
  typedef float FourFloats __attribute__((vector_size(16), may_alias));
  enum { RUNS = HALF_COLUMNS / RUN, STRIDE = TEAM_THREADS / RUNS, AT_ONCE = 8 };
  const int own_column = (int)((unsigned)team_thread() % RUNS * RUN),
            column = corner.column + own_column;
  if (column >= product->width) return;
  NO_UNROLL
  for (int first = (int)((unsigned)team_thread() / RUNS); first < HALF_ROWS;
       first += AT_ONCE * STRIDE) {
    Run sums[AT_ONCE];
    UNROLL
    for (int i = 0; i < AT_ONCE; i++) {
      const int row = corner.row + first + i * STRIDE;
      sums[i] = row < product->rows ? addend_run(product, true, row, column) : (Run){0};
    }
    UNROLL
    for (int i = 0; i < AT_ONCE; i++) {
      const float *const staged = staged_sum(stage, first + i * STRIDE, own_column);
      sums[i] += __builtin_shufflevector(*(const FourFloats *)staged,
                                         *(const FourFloats *)(staged + SECOND_HALVES), 0, 1, 2, 3,
                                         4, 5, 6, 7);
      const int row = corner.row + first + i * STRIDE;
      if (row < product->rows) sink(context, row, column, sums[i]);
    }
  }
}

INLINE void half_block(const Product *product, int block, HalfStage *stage, RunSink sink,
                       const void *context) {
  const Grid grid = {X_ACROSS, BLOCK_BOARDS};
  const int across = (product->width + HALF_COLUMNS - 1) / HALF_COLUMNS;
  const Cell corner = {block / across * HALF_ROWS, block % across * HALF_COLUMNS};
  const Feed feed = {product, {stage->cells, RING_CHANNELS}, corner.row};
  if (product->taps > 1) {
    clear_cells(stage->cells, RING_CELLS);
    team_barrier();
  }
  for (int i = 0; i < SLICES_AHEAD; i++) start_slice(&feed, i * RING_SLICE);

  TileNumbers sums[X_ACROSS * BLOCK_BOARDS] = {0};
  const TileProduct tiles = {feed.ring,     product->weights, product->depth, product->width,
                             product->taps, corner.column,    HALF_COLUMNS};
  multiply_grid(&tiles, grid, feed_ring, &feed, sums);
  team_barrier();

  UNROLL
  for (int tile = 0; tile < X_ACROSS * BLOCK_BOARDS; tile++) {
    const Cell own = grid_corner(HALF_COLUMNS, grid, tile);
    float *const first = staged_sum(stage, own.row * 64 + first_square(), own.column);
    UNROLL
    for (int i = 0; i < TILE_SQUARES; i++) *(Strand *)(first + square_step(i) * SUMS_PITCH) = strand_of(sums[tile], i);
  }
  team_barrier();
  empty_stage(product, corner, stage, sink, context);
}

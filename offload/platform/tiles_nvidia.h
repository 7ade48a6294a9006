// The tiles on NVIDIA tensor cores: wgmma on sm_90a, and mma.sync from sm_80. Included by tiles.h;
// tiles_plain.h says what each function is for.
//
// The weights are the instructions' left operand. They go straight from device memory to registers,
// so they need no staging and no barrier. Each group of four warps makes tiles of 64 columns by one
// board, where a warp has a strip of 16 columns and a lane two columns of two files.
#pragma once

#include "offload/platform/ptx.h"

enum { TILE_SQUARES = 16, OWN_TILES = BUFFER_CHANNELS / 128, GROUP_THREADS = 128 };

typedef float TileNumbers[TILE_SQUARES * STRAND]; // [rank][column][file]

typedef struct {
  TileNumbers tiles[OWN_TILES];
} TileSums;

// A group's tiles: so many across, for each of so many boards.
typedef struct {
  int across, boards;
} Grid;

INLINE Grid grid_of(int columns) {
  const int across = OWN_TILES > 1 && columns > 128 ? 2 : 1;
  return (Grid){across, OWN_TILES / across};
}

// The groups stand side by side unless one covers all the columns.
INLINE Cell group_corner(int columns, Grid grid, int group) {
  return columns == 64 * grid.across ? (Cell){group * grid.boards, 0}
                                     : (Cell){0, group * 64 * grid.across};
}

INLINE Cell grid_corner(int columns, Grid grid, int tile) {
  const unsigned thread = team_thread();
  const Cell first = group_corner(columns, grid, (int)(thread / GROUP_THREADS));
  const int shift = grid.across - 1;
  return (Cell){first.row + (tile >> shift),
                first.column + (tile & shift) * 64 + (int)(thread % GROUP_THREADS / 4 * STRAND)};
}

INLINE Cell tile_corner(int columns, int tile) {
  return grid_corner(columns, grid_of(columns), tile);
}

INLINE int first_square(void) { return (team_thread() & 3) * 2; }
INLINE int square_step(int index) { return index / 2 * 8 + index % 2; }

INLINE Strand strand_of(const TileNumbers tile, int index) {
  return (Strand){tile[index / 2 * 4 + index % 2], tile[index / 2 * 4 + index % 2 + 2]};
}

INLINE Strand tile_strand(const TileSums *sums, int tile, int index) {
  return strand_of(sums->tiles[tile], index);
}

INLINE Strand board_total(Strand own) { return (Strand){quad_sum(own[0]), quad_sum(own[1])}; }

// As [strip][half of k][lane][register][element].
INLINE int tile_weight_index(int k, int column) {
  const int lane = column % 16 / 2 * 4 + k % 8 / 2, word = k % 16 / 8 * 2 + column % 2;
  return ((column / 16 * 2 + k / 16) * 32 + lane) * 8 + word * 2 + k % 2;
}

#if NVIDIA_WGMMA

INLINE void stage_barrier(void) {
#ifndef X_NOFENCE
  __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
  team_barrier();
}

#define EIGHT_SUMS(s)                                                                              \
  "+f"((s)[0]), "+f"((s)[1]), "+f"((s)[2]), "+f"((s)[3]), "+f"((s)[4]), "+f"((s)[5]),              \
      "+f"((s)[6]), "+f"((s)[7])

// Adds the product with two planes. `cell` is the team address of the first, in cells.
INLINE void multiply_planes(Words weights, uint32_t cell, TileNumbers sums) {
#ifdef X_ALIGNED
  const uint64_t descriptor = (uint64_t)8 << 32 | (uint32_t)((cell & ~7U) + (80 << 16));
#else
  const uint64_t descriptor = (uint64_t)RANK_CELLS << 32 | (uint32_t)(cell + (PLANE_CELLS << 16));
#endif
  __asm__ volatile(
      "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, "
      "%10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, "
      "%28, %29, %30, %31}, {%32, %33, %34, %35}, %36, 1, 1, 1, 0;"
      : EIGHT_SUMS(sums), EIGHT_SUMS(sums + 8), EIGHT_SUMS(sums + 16), EIGHT_SUMS(sums + 24)
      : "r"(weights[0]), "r"(weights[1]), "r"(weights[2]), "r"(weights[3]), "l"(descriptor));
}

INLINE void open_round(void) { __asm__ volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

INLINE void close_round(void) { __asm__ volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

INLINE void finish_round(TileNumbers *sums, int tiles) {
  __asm__ volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  UNROLL
  for (int i = 0; i < 4 * tiles; i++) __asm__ volatile("" : EIGHT_SUMS(sums[i / 4] + i % 4 * 8));
}

#else

INLINE void stage_barrier(void) { team_barrier(); }

INLINE void multiply_planes(Words weights, uint32_t cell, TileNumbers sums) {
  const int lane = lane_index();
  cell += lane % 8 + lane / 8 % 2 * PLANE_CELLS + lane / 16 * RANK_CELLS;
  UNROLL
  for (int rank = 0; rank < 8; rank += 2, sums += 8) {
    const Words input = load_fragment((cell + rank * RANK_CELLS) * sizeof(KeptRun));
    multiply_fragments(weights, input[0], input[1], sums, sums + 2);
    multiply_fragments(weights, input[2], input[3], sums + 4, sums + 6);
  }
}

INLINE void open_round(void) {}
INLINE void close_round(void) {}
INLINE void finish_round(TileNumbers *sums, int tiles) { (void)sums, (void)tiles; }

#endif

// Tells the compiler that every lane has the same value.
INLINE int uniform(int value) { return (int)lane_read((uint32_t)value, 0); }

INLINE int group_index(void) { return uniform((int)((unsigned)team_thread() / GROUP_THREADS)); }

// A warp's weights from one square of each strip's panel.
typedef Words WeightSquare[2][2]; // [strip][half of k]

// A warp's way through a product.
typedef struct {
  const Words *strips[2];
  int square, squares, tap, taps, k;
  uint32_t first_cell, cell, board_cells; // of the group's first board, and of channel k there
} Cursor;

INLINE Cursor start_cursor(const TileProduct *product, Grid grid) {
  const Cell corner = group_corner(product->columns, grid, group_index());
  const int height = product->taps * product->depth;
  Cursor at = {.squares = uniform(height / MATRIX_STEP), .taps = uniform(product->taps)};
  at.cell = at.first_cell = uniform((int)(team_address(board_cell(product->input, corner.row, 0, 0)) / sizeof(KeptRun)));
  at.board_cells = (unsigned)uniform(product->input.channels) / RUN * PLANE_CELLS;
  UNROLL
  for (int i = 0; i < grid.across; i++) {
    const int wanted = product->first_column + corner.column + i * 64 + warp_index() % 4 * 16;
    const int column = wanted < product->width ? wanted : 0;
    at.strips[i] = (const Words *)product->weights + lane_index() +
                (weight_square(height, 0, column) + column % MATRIX_STEP * MATRIX_STEP) / RUN;
  }
  return at;
}

// Loads the two squares from `first` on. It may read one square past the panel: the last panel has
// room after it, since each weight has a float's.
INLINE void load_round(const Cursor *at, Grid grid, int first, WeightSquare weights[2]) {
  enum { WORDS = SQUARE_WEIGHTS / RUN };
  const unsigned square = first < at->squares ? first : 0;
  UNROLL
  for (int i = 0; i < 4 * grid.across; i++)
    weights[i / 2 % 2][i / 4][i % 2] = load_constant(at->strips[i / 4] + square * WORDS + (i / 2 % 2 * WORDS + i % 2 * LANES));
}

INLINE void multiply_square(Cursor *at, Grid grid, const WeightSquare weights, TileNumbers *sums) {
  const uint32_t cell = at->cell + tap_shift(at->taps, at->tap);
  UNROLL
  for (int step = 0; step < 2; step++) {
    UNROLL
    for (int tile = 0; tile < grid.across * grid.boards; tile++)
      multiply_planes(weights[tile % grid.across][step],
                      cell + tile / grid.across * at->board_cells + 2 * step * PLANE_CELLS, sums[tile]);
  }
  at->square++;
  const bool onward = ++at->tap == at->taps;
  at->tap = onward ? 0 : at->tap;
  at->k += onward ? MATRIX_STEP : 0;
  at->cell += onward ? MATRIX_STEP / RUN * PLANE_CELLS : 0;
}

// Is called before the product first reads the input's 64 channels from `k` on.
typedef void (*InputHook)(const void *context, int k);

// Multiplies by two squares, while the next two are on their way. The assembler waits for all loads
// together, so it would not help to fetch further ahead.
INLINE void multiply_round(Cursor *at, Grid grid, WeightSquare now[2], WeightSquare next[2],
                           InputHook hook, const void *context, TileNumbers *sums) {
  open_round();
  // This is zero. It keeps the new loads from being issued before the wait for the last ones.
  const int arrived = (int)(now[0][0][0][0] & (unsigned)at->taps >> 4);
  load_round(at, grid, at->square + 2 + arrived, next);
  multiply_square(at, grid, now[0], sums);
  multiply_square(at, grid, now[1], sums);
  close_round();
  if (hook && at->tap == 0 && at->square < at->squares) {
    if (at->cell == at->first_cell + at->board_cells) at->cell = at->first_cell;
    hook(context, at->k);
  }
  finish_round(sums, grid.across * grid.boards);
}

// `grid` is a constant. Channel k of the input stands at k % input.channels. `hook` may be NULL.
INLINE void multiply_grid(const TileProduct *product, Grid grid, InputHook hook,
                          const void *context, TileNumbers *sums) {
  Cursor at = start_cursor(product, grid);
  WeightSquare even[2], odd[2];
  load_round(&at, grid, 0, even);
  if (hook) hook(context, 0);
  NO_UNROLL
  while (at.square + 2 <= at.squares) {
    multiply_round(&at, grid, even, odd, hook, context, sums);
    if (at.square + 2 > at.squares) break;
    multiply_round(&at, grid, odd, even, hook, context, sums);
  }
  if (at.square == at.squares) return;
  load_round(&at, grid, at.square, even);
  open_round();
  multiply_square(&at, grid, even[0], sums);
  close_round();
  finish_round(sums, grid.across * grid.boards);
}

INLINE void multiply_tiles(const TileProduct *product, TileSums *sums) {
  const Grid grid = grid_of(product->columns);
  const Cell corner = group_corner(product->columns, grid, group_index());
  *sums = (TileSums){0};
  if (corner.row >= product->boards || product->first_column + corner.column >= product->width)
    return;
  if (grid.across == 1)
    multiply_grid(product, grid_of(128), NULL, NULL, sums->tiles);
  else
    multiply_grid(product, grid_of(256), NULL, NULL, sums->tiles);
}

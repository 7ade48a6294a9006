// Products whose input boards stand in team memory, and whose sums stay in registers.
//
// A plane holds one run of channels for the 64 squares of a board, a cell to a square. Cells of
// zeros lie between its ranks and between planes, so a convolution's tap is a shift of the address.
//
// A team makes the sums of `columns` columns (64, 128 or 256) for BUFFER_CHANNELS / columns boards.
// Each thread owns OWN_TILES tiles of them. A tile has one strand of neighbouring columns, at each
// of TILE_SQUARES squares of one board. The forms are tiles_plain.h and tiles_nvidia.h.
#pragma once

#include "offload/platform/lanes.h"
#include "offload/platform/shapes.h"
#include "offload/platform/weights.h"

#ifndef X_CHANNELS
#define X_CHANNELS 512
#endif
// Boards times channels, in each of a stage's two buffers.
#if NVIDIA_WGMMA
enum { BUFFER_CHANNELS = X_CHANNELS, TILE_TEAMS = 512 / X_CHANNELS, HAS_TILES = 1 };
#elif NVIDIA_MMA
enum { BUFFER_CHANNELS = 128, TILE_TEAMS = 3, HAS_TILES = 1 };
#elif TARGET_GPU
enum { BUFFER_CHANNELS = 64, TILE_TEAMS = 1, HAS_TILES = 0 }; // no form suits this team's size
#else
enum { BUFFER_CHANNELS = 256, TILE_TEAMS = 1, HAS_TILES = 1 };
#endif

enum { RANK_CELLS = 9, PLANE_CELLS = 9 * RANK_CELLS, FIRST_CELL = RANK_CELLS + 1 };
enum { BUFFER_CELLS = BUFFER_CHANNELS / RUN * PLANE_CELLS, LEAST_COLUMNS = 64 };

#if NVIDIA_MMA
typedef Half Kept;
enum { KEPT_HALF = true, STRAND = 2 };
#else
typedef float Kept;
enum { KEPT_HALF = false, STRAND = RUN };
#endif

typedef Kept KeptRun __attribute__((vector_size(RUN * sizeof(Kept)), may_alias));
typedef Kept KeptStrand __attribute__((vector_size(STRAND * sizeof(Kept)), may_alias));
typedef Half HalfStrand __attribute__((vector_size(STRAND * sizeof(Half)), may_alias));
typedef float Strand __attribute__((vector_size(STRAND * sizeof(float)), may_alias));

// Lives in team memory. It starts as zeros, and then only squares' cells are written.
typedef struct {
  KeptRun cells[2 * BUFFER_CELLS + FIRST_CELL];
} BoardStage;

// Boards that follow one another in a stage.
typedef struct {
  KeptRun *cells;
  int channels; // of each
} Boards;

INLINE Kept *board_cell(Boards boards, unsigned board, unsigned square, unsigned channel) {
  const int plane = (int)((board * boards.channels + channel) / RUN);
  return (Kept *)(boards.cells + plane * PLANE_CELLS + FIRST_CELL + (square + square / 8)) +
         channel % RUN;
}

INLINE void clear_cells(KeptRun *cells, int count) {
  for (int i = team_thread(); i < count; i += TEAM_THREADS) cells[i] = (KeptRun){0};
}

// From a square's cell to the one that a tap reads.
INLINE int tap_shift(int taps, unsigned tap) {
  return taps == 1 ? 0 : (int)(tap + tap * 11 / 32 * (RANK_CELLS - 3)) - FIRST_CELL;
}

INLINE Strand load_strand(const Kept *first) {
  return __builtin_convertvector(*(const KeptStrand *)first, Strand);
}

// In fp16 these two round the numbers, however the stage keeps them.
INLINE void keep_strand(Kept *first, bool half, Strand strand) {
  if (half && !KEPT_HALF)
    strand = __builtin_convertvector(__builtin_convertvector(strand, HalfStrand), Strand);
  *(KeptStrand *)first = __builtin_convertvector(strand, KeptStrand);
}

INLINE void keep_run(Kept *first, bool half, Run run) {
  if (half && !KEPT_HALF) run = __builtin_convertvector(__builtin_convertvector(run, HalfRun), Run);
  store_run(first, 0, KEPT_HALF, run);
}

INLINE void store_strand(void *array, size_t index, bool half, Strand strand) {
  if (half)
    *(HalfStrand *)((Half *)array + index) = __builtin_convertvector(strand, HalfStrand);
  else
    *(Strand *)((float *)array + index) = strand;
}

typedef struct {
  Boards input;
  const void *weights; // from tile_store_weight
  int depth, width, taps;
  int first_column, columns;
  int boards; // that matter. Others' sums are undefined, as are those of columns past the width
} TileProduct;

#if NVIDIA_MMA
#include "offload/platform/tiles_nvidia.h"
#else
#include "offload/platform/tiles_plain.h"
#endif

// Where a tile's strand number `index` is kept, given where its first is.
INLINE Kept *strand_cell(Kept *first, int index) {
  return first + (square_step(index) + square_step(index) / 8) * RUN;
}

// As matrix_store_weight.
INLINE void tile_store_weight(void *weights, bool half, int height, int row, int column,
                              float value) {
  const size_t index = weight_square(height, row, column) +
                       tile_weight_index(row % MATRIX_STEP, column % MATRIX_STEP);
  store_weight(weights, index, half, KEPT_HALF, value);
}

// A GEMM whose activations are resident in team memory, and whose result stays in registers. Only
// the weights come from device memory. They go straight to registers, so the main loop has no
// barrier. The fused tower is a sequence of these.
//
// The file that includes this one defines BLOCK_N, the channels of a board: 64, 128 or 256. It
// also defines MMA_DTYPE_BITS, as 8 or 16: a GPU has no room for fp32 boards, and the plain form of
// fp16 serves both.
#pragma once

#define MMA_MAX_N 64
#include "offload/gemm/gemm.h"
#include "offload/gemm/halo.h"

// How many boards a team holds, in each of two buffers, and how many teams share a multiprocessor.
// More boards use each weight more often. With two teams, one's epilogue overlaps the other's GEMM.
enum {
  LARGE_TEAM_MEMORY = TEAM_MEMORY_KB > 200,
  BUFFER_LIMIT = !TARGET_GPU         ? 256 // in channels, of all boards together
                 : !MMA_UNITS        ? 0
                 : LARGE_TEAM_MEMORY ? (BLOCK_N == 256 ? 512 : 256)
                                     : 128,
  BOARDS_FIT = BUFFER_LIMIT >= BLOCK_N,
  BLOCK_BOARDS = BOARDS_FIT ? BUFFER_LIMIT / BLOCK_N : 1,
  TEAMS_PER_UNIT = BLOCK_N == 256 ? 1 : 2,
};

// A group takes as many rows and as few columns as it can, so that fewer groups load each weight.
// Where the boards do not fit nothing below runs, and any valid tile serves.
enum {
  BLOCK_M = 64 * BLOCK_BOARDS,
  GROUP_AREA = BLOCK_M * BLOCK_N / (TEAM_THREADS / MMA_THREADS),
  LEAST_N = MMA_N > 32 ? MMA_N : 32,
  GROUP_M = !BOARDS_FIT                      ? MMA_M
            : GROUP_AREA / LEAST_N < BLOCK_M ? GROUP_AREA / LEAST_N
                                             : BLOCK_M,
  GROUP_N = !BOARDS_FIT ? LEAST_N : GROUP_AREA / GROUP_M,
  SLICE_K = MMA_INTEGER ? INT8_K_MULTIPLE / MMA_PACKING : CHANNEL_MULTIPLE, // one step
};

#include "offload/gemm/group_tile.h"

INLINE GemmShape gemm_shape(void) {
  return (GemmShape){BOARDS_FIT ? BLOCK_M : 0, BLOCK_N, SLICE_K * MMA_PACKING, sizeof(MmaWeight),
                     .a_offset = MMA_A_OFFSET};
}

// Boards are stored as [board][vector of channels][cell], so a cell is one MmaVector. This is their
// room, for so many channels in all.
enum { VECTOR_CHANNELS = VECTOR_SIZE * MMA_PACKING };
#define BOARD_VECTORS(channels) ((channels) / VECTOR_CHANNELS * BOARD_CELLS + FIRST_CELL)

// Boards of `channels` each, which follow `channels_before` others in `memory`.
INLINE SharedTile resident_boards(const MmaVector *memory, unsigned channels_before,
                                  unsigned channels) {
  return (SharedTile){memory,
                      (int)BOARD_VECTORS(channels_before),
                      .row_stride = 1,
                      .rank_stride = RANK_CELLS,
                      .board_stride = (int)(channels / VECTOR_CHANNELS * BOARD_CELLS),
                      .k_stride = BOARD_CELLS};
}

// The first row and column, in the team's block, of this thread's group tile.
INLINE int group_row(void) {
  return GROUP_M == BLOCK_M
             ? 0
             : (int)(reread_team_thread() / MMA_THREADS / (BLOCK_N / GROUP_N) * GROUP_M);
}

INLINE int group_column(void) {
  return (int)(reread_team_thread() / MMA_THREADS % (BLOCK_N / GROUP_N) * GROUP_N);
}

// The state of a main loop, which takes the nine taps of one STEP_K of channels, and then the next.
typedef struct {
  SharedTile a;              // at the next step's channels and tap
  const MmaElement *weights; // the panel's first
  int step, steps;
  int taps;
  uint32_t tap_bit; // 1 << the next step's tap
  uint32_t in_halo; // the bits of the taps for which the register tile would read only zeros
  int columns;      // as in StepWeights
} MainLoop;

INLINE StepWeights fetch_step(const MainLoop *loop, int step) {
  return fetch_weights(loop->weights + (ptrdiff_t)step * STEP_WEIGHTS, false, loop->columns);
}

INLINE void take_step(MainLoop *loop, const StepWeights *b, RegisterTile *d) {
  enum {
    LAST_TAP = 1 << 8,
    LAST_OF_RANK = 1 << 2 | 1 << 5,
    NEXT_CHANNELS = STEP_K / VECTOR_SIZE * BOARD_CELLS,
  };
  if (!(loop->tap_bit & loop->in_halo)) multiply_step(d, loop->a, 0, b, 0);
  loop->step++;
  loop->a.offset += loop->taps == 1                ? NEXT_CHANNELS
                    : loop->tap_bit == LAST_TAP    ? NEXT_CHANNELS - 2 * FIRST_CELL
                    : loop->tap_bit & LAST_OF_RANK ? RANK_CELLS - 2
                                                   : 1;
  loop->tap_bit = loop->tap_bit == LAST_TAP ? 1 : 2 * loop->tap_bit;
}

// Multiplies by two steps' weights while those of the next two are loading. NVIDIA's assembler
// waits for all of a warp's loads together, so it would not help to prefetch further ahead, and the
// new loads must not be issued before the last have arrived.
INLINE void take_two_steps(MainLoop *loop, const StepWeights now[2], StepWeights next[2],
                           RegisterTile *d) {
  const unsigned opaque_zero = (unsigned)loop->taps / 16;
  const int zero = mma_after_load(&now[0].fragments[0][0], opaque_zero);
  if (loop->step + 4 + zero <= loop->steps) {
    next[0] = fetch_step(loop, loop->step + 2);
    next[1] = fetch_step(loop, loop->step + 3);
  }
  mma_begin(d->tiles[0][0], PASS_ACCUMULATORS);
  take_step(loop, &now[0], d);
  take_step(loop, &now[1], d);
  mma_commit();
  mma_wait(d->tiles[0][0], PASS_ACCUMULATORS);
}

// Adds the product to the register tile at `row` of the boards and `column` of the layer, in its
// first `columns`, a constant.
INLINE void run_main_loop(SharedTile boards, PackedLayer layer, int row, int column, int columns,
                          RegisterTile *d) {
  const int taps = group_uniform(layer.taps), rank = row % 64 / 8;
  const int k = (int)((unsigned)group_uniform(layer.k) / MMA_PACKING);
  MainLoop loop = {tile_from_row(boards, row),
                   (const MmaElement *)layer.weights + weight_index(k, taps, 0, 0, column),
                   .steps = (int)((unsigned)(taps * k) / STEP_K),
                   .taps = taps,
                   .tap_bit = 1,
                   .columns = columns};
  loop.a.offset = group_uniform(loop.a.offset) + tap_shift(taps, 0);
  loop.a.board_stride = group_uniform(loop.a.board_stride);
  enum { TAPS_BELOW = 7, TAPS_ABOVE = 7 << 6 };
  if (PASS_ROWS <= 8 && taps == 9 && layer.zero_point == 0)
    loop.in_halo = rank == 0 ? TAPS_BELOW : rank == 7 ? TAPS_ABOVE : 0;

  StepWeights even[2], odd[2] = {{.columns = columns}, {.columns = columns}};
  if (loop.steps % 2) {
    even[0] = fetch_step(&loop, 0);
    mma_begin(d->tiles[0][0], PASS_ACCUMULATORS);
    take_step(&loop, &even[0], d);
    mma_commit();
    mma_wait(d->tiles[0][0], PASS_ACCUMULATORS);
    if (loop.steps == 1) return;
  }
  even[0] = fetch_step(&loop, loop.step);
  even[1] = fetch_step(&loop, loop.step + 1);
  NO_UNROLL
  while (loop.step < loop.steps) {
    take_two_steps(&loop, even, odd, d);
    if (loop.step == loop.steps) break;
    take_two_steps(&loop, odd, even, d);
  }
}

// Computes this thread's share of the BLOCK_N outputs from `first_column` on, without the biases.
// The whole team calls it. Only the first `rows` rows and the layer's own columns are meaningful.
INLINE void resident_gemm(SharedTile boards, int rows, PackedLayer layer, int first_column,
                          Accumulators *d) {
  for (int n = 0; n < GROUP_N / PASS_COLUMNS; n++) {
    for (int m = 0; m < GROUP_M / PASS_ROWS; m++) {
      const int row = group_row() + m * PASS_ROWS;
      const int column = first_column + group_column() + n * PASS_COLUMNS;
      RegisterTile tile = {0};
      // wgmma's register tile can be two wide instruction tiles, of which 192 channels leave one
      // idle.
      const int left = group_uniform(row < rows ? layer.n - column : 0);
      if (MMA_ASYNC && PASS_N > 1 && left > 0 && left <= MMA_N)
        run_main_loop(boards, layer, row, column, MMA_N, &tile);
      else if (left > 0)
        run_main_loop(boards, layer, row, column, PASS_COLUMNS, &tile);
      d->passes[m][n] = tile;
    }
  }
}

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
  BUFFER_LIMIT = !TARGET_GPU         ? 256 // in channels, of all boards together
                 : !MMA_UNITS        ? 0
                 : LARGE_TEAM_MEMORY ? (BLOCK_N == 256 ? 512 : 256)
                                     : 128,
  BOARDS_FIT = BUFFER_LIMIT >= BLOCK_N,
  BLOCK_BOARDS = BOARDS_FIT ? BUFFER_LIMIT / BLOCK_N : 1,
  TEAMS_PER_UNIT = BLOCK_N == 256 ? 1 : 2,

  // Whether two teams can divide the columns of one board. LLVM's CPU device has it for the tests.
  // In int8 the exchange of their sums would cost all that it saves.
  HAS_PAIRS = BLOCK_N == 256 && BOARDS_FIT && TEAM_THREADS > 1 && !MMA_INTEGER,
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
  return (GemmShape){BOARDS_FIT ? BLOCK_M : 0,
                     BLOCK_N,
                     SLICE_K * MMA_PACKING,
                     sizeof(MmaWeight),
                     .whole_unit = TARGET_GPU && TEAMS_PER_UNIT == 1,
                     .has_pairs = HAS_PAIRS,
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

// wgmma's register tile can be two boards by two wide instruction tiles. The two groups then take
// the layer's tiles in turn, so that both have work in a layer of two.
enum { WIDE_TILES = MMA_ASYNC && PASS_N == 2, GROUP_STRIDE = WIDE_TILES ? MMA_N : GROUP_N };

// The first row and column, in the team's block, of this thread's group tile.
INLINE int group_row(void) {
  return GROUP_M == BLOCK_M
             ? 0
             : (int)(reread_team_thread() / MMA_THREADS / (BLOCK_N / GROUP_N) * GROUP_M);
}

INLINE int group_column(void) {
  return (int)(reread_team_thread() / MMA_THREADS % (BLOCK_N / GROUP_N) * GROUP_STRIDE);
}

// Whether the groups share the last of three wide tiles, as at 192 channels. Each then multiplies
// it by its own first board alone, and the second group has the boards in reverse order.
INLINE bool shares_last_tile(int boards, int columns) {
  return WIDE_TILES && boards == 2 && columns > 2 * MMA_N && columns <= 3 * MMA_N;
}

// The first row, in the team's block, of the group's board number `b`.
INLINE int group_board_row(bool shared, int b) {
  return group_row() + 64 * (shared && group_column() > 0 ? 1 - b : b);
}

// The first column, in the team's block, of the group's instruction tile number `n`.
INLINE int group_tile_column(bool shared, int n) {
  if (!WIDE_TILES) return group_column() + n * MMA_N;
  return n * 2 * MMA_N + (shared && n > 0 ? 0 : group_column());
}

// The part of a register tile that a main loop computes: so many columns in the rows of its first
// board, and in those of its second. They are constants.
typedef struct {
  int columns[2];
} Extent;

INLINE int extent_tiles(Extent extent, int m) { return extent.columns[m * MMA_M / 64] / MMA_N; }

// How many steps' weights are loaded together. The registers of unused accumulators hold more. A
// team of a pair has the fewest accumulators, and takes all nine taps at once.
enum { MAX_BATCH_STEPS = WIDE_TILES && HAS_PAIRS ? 9 : 4 };

INLINE int batch_steps(Extent extent) {
  if (!MMA_ASYNC) return 2;
  const int first = extent.columns[0], second = extent.columns[1];
  if (first == PASS_COLUMNS && second == PASS_COLUMNS) return 2;
  if (!WIDE_TILES || second > 0) return 3;
  return first == PASS_COLUMNS ? 4 : HAS_PAIRS ? MAX_BATCH_STEPS : 3;
}

// The state of a main loop, which takes the nine taps of one STEP_K of channels, and then the next.
typedef struct {
  SharedTile a;              // at the next step's channels and tap
  const MmaElement *weights; // the next step's
  int second_tile;           // with WIDE_TILES, from those to the second tile's
  int step, steps;
  int tap, taps;
  uint32_t in_halo; // the bits of the taps for which the register tile would read only zeros
  Extent extent;
} MainLoop;

// A zero that the compiler does not know to be one.
INLINE unsigned opaque_zero(const MainLoop *loop) { return (unsigned)loop->taps / 16; }

INLINE StepWeights fetch_step(const MainLoop *loop, int ahead) {
  const int offset = ahead * STEP_WEIGHTS;
  StepWeights b = fetch_weights(loop->weights + offset, false, WIDE_TILES ? MMA_N : PASS_COLUMNS);
  if (WIDE_TILES && loop->extent.columns[0] > MMA_N) {
    const StepWeights second =
        fetch_weights(loop->weights + loop->second_tile + offset, false, MMA_N);
    UNROLL
    for (int k = 0; k < (WIDE_TILES ? STEP_K / MMA_K : 0); k++)
      b.fragments[k][PASS_N - 1] = second.fragments[k][0];
  }
  return b;
}

INLINE void take_step(MainLoop *loop, StepWeights b, RegisterTile *d) {
  enum { NEXT_CHANNELS = STEP_K / VECTOR_SIZE * BOARD_CELLS };
  enum { LAST_IN_RANK = 1 << 2 | 1 << 5 }; // a bit for each tap
  const int *const columns = loop->extent.columns;
  const SharedTile a = loop->a;
  b.columns = columns[0];
  if (!(loop->in_halo >> loop->tap & 1))
    multiply_step(d, a, 0, &b, columns[1] == columns[0] ? 0 : 2);
  b.columns = columns[1];
  if (columns[1] != columns[0] && columns[1] > 0) multiply_step(d, a, 0, &b, 1);
  loop->step++;
  loop->weights += STEP_WEIGHTS;
  const int to_next_tap = LAST_IN_RANK >> loop->tap & 1 ? RANK_CELLS - 2 : 1;
  const bool last_tap = ++loop->tap == loop->taps;
  loop->a.offset += last_tap ? NEXT_CHANNELS + 2 * tap_shift(loop->taps, 0) : to_next_tap;
  loop->tap = last_tap ? 0 : loop->tap;
}

// As mma_pin(), for only those accumulators that the loop computes.
INLINE void pin_extent(Extent extent, RegisterTile *d) {
  UNROLL
  for (int m = 0; m < (MMA_ASYNC ? PASS_M : 0); m++)
    mma_pin(d->tiles[m][0], extent_tiles(extent, m) * MMA_ACCUMULATORS);
}

// `count` is a constant.
INLINE void take_steps(MainLoop *loop, const StepWeights *b, int count, RegisterTile *d) {
  pin_extent(loop->extent, d);
  mma_begin(d->tiles[0][0], 0);
  UNROLL
  for (int i = 0; i < count; i++) take_step(loop, b[i], d);
  mma_commit();
  mma_wait(d->tiles[0][0], 0);
  pin_extent(loop->extent, d);
}

// Multiplies by one batch of steps' weights while those of the next are loading. NVIDIA's assembler
// waits for all of a warp's loads together, so it would not help to prefetch further ahead, and the
// new loads must not be issued before the last have arrived.
INLINE void take_batch(MainLoop *loop, const StepWeights *now, StepWeights *next, RegisterTile *d) {
  const int zero = mma_after_load(&now[0].fragments[0][0], opaque_zero(loop));
  const int count = batch_steps(loop->extent);
  if (loop->step + 2 * count + zero <= loop->steps) {
    UNROLL
    for (int i = 0; i < count; i++) next[i] = fetch_step(loop, count + i);
  }
  take_steps(loop, now, count, d);
}

// `extent` is a constant.
INLINE void run_main_loop(MainLoop loop, Extent extent, RegisterTile *d) {
  const int count = batch_steps(extent);
  loop.extent = extent;
  pin_extent(extent, d); // or with LLVM 22 the assembler runs the MMAs one at a time
  StepWeights even[MAX_BATCH_STEPS], odd[MAX_BATCH_STEPS] = {0};
  // The steps that do not fill a batch come first, one at a time.
  NO_UNROLL
  while (loop.step < (int)((unsigned)loop.steps % count + opaque_zero(&loop))) {
    even[0] = fetch_step(&loop, 0);
    take_steps(&loop, even, 1, d);
  }
  if (loop.step < loop.steps) {
    UNROLL
    for (int i = 0; i < count; i++) even[i] = fetch_step(&loop, i);
    NO_UNROLL
    while (loop.step < loop.steps) {
      take_batch(&loop, even, odd, d);
      if (loop.step == loop.steps) break;
      take_batch(&loop, odd, even, d);
    }
  }
  // Without this the other accumulators would be cleared earlier, and take registers in the loop.
  UNROLL
  for (int i = 0; i < (MMA_ASYNC ? PASS_M * PASS_N : 0); i++) {
    if (i % PASS_N < extent_tiles(extent, i / PASS_N)) continue;
    MmaSum *const tile = d->tiles[i / PASS_N][i % PASS_N];
    UNROLL
    for (int e = 0; e < MMA_ACCUMULATORS; e++) tile[e] = 0;
    mma_pin(tile, MMA_ACCUMULATORS);
  }
}

// The main loop for the register tile at `row` of the boards and `column` of the layer.
INLINE MainLoop start_main_loop(SharedTile boards, PackedLayer layer, int row, int column,
                                int second_column) {
  const int taps = group_uniform(layer.taps), rank = row % 64 / 8;
  const int k = (int)((unsigned)group_uniform(layer.k) / MMA_PACKING);
  const size_t first = weight_index(k, taps, 0, 0, column);
  MainLoop loop = {tile_from_row(boards, row), (const MmaElement *)layer.weights + first,
                   group_uniform((int)(weight_index(k, taps, 0, 0, second_column) - first)),
                   .steps = (int)((unsigned)(taps * k) / STEP_K), .taps = taps};
  if (WIDE_TILES && row > 0) loop.a.board_stride = -loop.a.board_stride;
  loop.a.offset = group_uniform(loop.a.offset) + tap_shift(taps, 0);
  loop.a.board_stride = group_uniform(loop.a.board_stride);
  enum { TAPS_BELOW = 7, TAPS_ABOVE = 7 << 6 };
  if (PASS_ROWS <= 8 && taps == 9 && layer.zero_point == 0)
    loop.in_halo = rank == 0 ? TAPS_BELOW : rank == 7 ? TAPS_ABOVE : 0;
  return loop;
}

// Computes this thread's share of the BLOCK_N outputs from `first_column` on, without the biases.
// The whole team calls it. Only the first `count` boards and the layer's own columns are
// meaningful. Each sum has the same order whatever the count.
INLINE void resident_gemm(SharedTile boards, int count, PackedLayer layer, int first_column,
                          bool shared, Accumulators *d) {
  for (int n = 0; n < GROUP_N / PASS_COLUMNS; n++) {
    for (int m = 0; m < GROUP_M / PASS_ROWS; m++) {
      const int row = group_board_row(shared, 0) + m * PASS_ROWS;
      const int column = first_column + group_column() + n * PASS_COLUMNS;
      const int second = first_column + group_tile_column(shared, 1);
      RegisterTile tile = {0};
      if (group_uniform(row < 64 * count && column < layer.n)) {
        const MainLoop loop = start_main_loop(boards, layer, row, column, second);
        const bool narrow = WIDE_TILES && group_uniform(second >= layer.n);
        const bool one_board = PASS_ROWS > 64 && group_uniform(group_row() + 64 >= 64 * count);
        if (narrow && one_board && loop.taps > 1) // a 1x1 layer has too few steps for it
          run_main_loop(loop, (Extent){{MMA_N, 0}}, &tile);
        else if (narrow)
          run_main_loop(loop, (Extent){{MMA_N, MMA_N}}, &tile);
        else if (one_board)
          run_main_loop(loop, (Extent){{PASS_COLUMNS, 0}}, &tile);
        else if (WIDE_TILES && group_uniform(shared))
          run_main_loop(loop, (Extent){{PASS_COLUMNS, MMA_N}}, &tile);
        else
          run_main_loop(loop, (Extent){{PASS_COLUMNS, PASS_COLUMNS}}, &tile);
      }
      d->passes[m][n] = tile;
    }
  }
}

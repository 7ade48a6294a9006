// The fp16 matrix product on sm_90a. Included by matrix.h.
//
// Each multiprocessor has one team, which makes block after block. Each of its two groups takes 64
// rows, staged as a board, and all 256 columns. A round multiplies one slice of k at one tap.
// Slices and rounds of weights are copied into two rings, some way ahead and across the ends of
// blocks. The weights go by bulk copy, because ordinary loads would queue behind the input's slow
// ones.
#pragma once

#include "offload/platform/wgmma.h"

enum {
  HALF_ROWS = 128,
  HALF_COLUMNS = 256,
  HALF_TEAMS = 1,
  ROW_RUNS = HALF_COLUMNS / SINK_STRIDE, // for each lane

  RING_SLICE = 64,
  RING_SLICES = 6,
  RING_ROUNDS = 3,
  ROUND_WEIGHTS = RING_SLICE * HALF_COLUMNS,
  SLICE_CELLS = RING_SLICE / RUN * PLANE_CELLS,
};

typedef struct {
  _Alignas(128) Half weights[RING_ROUNDS][ROUND_WEIGHTS];
  KeptRun cells[STAGE_CELLS(2 * RING_SLICES * RING_SLICE)];
  float biases[HALF_COLUMNS];
  Bell bells[RING_ROUNDS];
} HalfStage;

INLINE Blocking half_blocking(void) {
  return (Blocking){{HALF_ROWS, HALF_COLUMNS}, __nvvm_read_ptx_sreg_nsmid(), true};
}

INLINE int slice_count(int depth) { return (depth + RING_SLICE - 1) / RING_SLICE; }

// As [block of columns][slice][tap][eight k][column][k]. A lane holds two neighbouring columns of
// each eight, so they are dealt out to give it whole runs.
INLINE size_t half_weight_index(WeightPlace w) {
  const size_t round =
      ((size_t)(w.column / HALF_COLUMNS) * slice_count(w.depth) + w.k / RING_SLICE) * w.taps +
      w.tap;
  const int c = w.column % HALF_COLUMNS,
            dealt = c / 32 * 32 + c % 8 / 2 * 8 + c % 32 / 8 * 2 + c % 2;
  return round * ROUND_WEIGHTS + (w.k % RING_SLICE / 8 * HALF_COLUMNS + dealt) * 8 + w.k % 8;
}

// A place in a team's work: a block, a slice or a round of it, and the slot of the ring for that.
typedef struct {
  int down, across, step, slot;
} Progress;

typedef struct {
  const Product *product;
  HalfStage *stage;
  Cell blocks, stride; // all the blocks, and the way from one of this team's to its next
  int slices, rounds;
  Progress input, weights; // what is to be copied next
} Pipeline;

INLINE void next_block(const Pipeline *p, Progress *at) {
  at->step = 0;
  at->across += p->stride.column;
  at->down += p->stride.row + (at->across >= p->blocks.column);
  if (at->across >= p->blocks.column) at->across -= p->blocks.column;
}

// Starts the copies of the next slice, as a group of their own. Each group of warps takes its
// board.
INLINE void start_slice(Pipeline *p) {
  enum { RUNS = RING_SLICE / RUN, ROWS = GROUP_THREADS / RUNS };
  const Product *const product = p->product;
  const unsigned thread = team_thread(), board = thread / GROUP_THREADS,
                 square = thread / RUNS % ROWS;
  if (p->input.down < p->blocks.row) {
    const int k = p->input.step * RING_SLICE + (int)(thread % RUNS * RUN);
    const int row = p->input.down * HALF_ROWS + (int)(board * 64 + square),
              pitch = product->depth + product->gap;
    const Half *const from = (const Half *)product->input + ((size_t)row * pitch + k);
    KeptRun *const to = (KeptRun *)board_cell((Boards){p->stage->cells, RING_SLICES * RING_SLICE},
                                              board, square, thread % RUNS * RUN) +
                        p->input.slot * SLICE_CELLS;
    UNROLL
    for (int i = 0; i < 64 / ROWS; i++) {
      const bool real = k < product->depth && row + i * ROWS < product->rows;
      start_copy(to + i * ROWS / 8 * RANK_CELLS, real ? from + i * ROWS * pitch : product->input,
                 real);
    }
  }
  __asm__ volatile("cp.async.commit_group;" ::: "memory");
  p->input.slot = p->input.slot == RING_SLICES - 1 ? 0 : p->input.slot + 1;
  if (++p->input.step == p->slices) next_block(p, &p->input);
}

// The slice before the awaited one is still in use, so one slot is never being filled.
INLINE void await_slice(void) {
  __asm__ volatile("cp.async.wait_group %0;" : : "n"(RING_SLICES - 3) : "memory");
}

INLINE void start_weights(Pipeline *p) {
  const size_t round = (size_t)p->weights.across * p->rounds + p->weights.step;
  if (team_thread() == 0 && p->weights.down < p->blocks.row)
    start_bulk_copy(p->stage->weights[p->weights.slot],
                    (const Half *)p->product->weights + round * ROUND_WEIGHTS,
                    ROUND_WEIGHTS * sizeof(Half), &p->stage->bells[p->weights.slot]);
  p->weights.slot = p->weights.slot == RING_ROUNDS - 1 ? 0 : p->weights.slot + 1;
  if (++p->weights.step == p->rounds) next_block(p, &p->weights);
}

INLINE Pipeline open_pipeline(const Product *product, int team, int teams, HalfStage *stage) {
  const int across = (product->width + HALF_COLUMNS - 1) / HALF_COLUMNS,
            slices = slice_count(product->depth);
  const Progress first = {team / across, team % across};
  Pipeline p = {product,
                stage,
                {(product->rows + HALF_ROWS - 1) / HALF_ROWS, across},
                {teams / across, teams % across},
                slices,
                slices * product->taps,
                first,
                first};
  if (team_thread() < RING_ROUNDS) open_bell(&stage->bells[team_thread()]);
  if (product->taps > 1) clear_cells(stage->cells, sizeof stage->cells / sizeof(KeptRun));
  stage_barrier();
  return p;
}

// The slots that are in use, and how often the weights' ring has gone round.
typedef struct {
  int slice, round;
  uint32_t parity;
} Slots;

INLINE void multiply_block(Pipeline *p, Slots *slots, float *sums) {
  const int taps = p->product->taps;
  const uint32_t board =
      team_address(p->stage->cells) / sizeof(KeptRun) + FIRST_CELL +
      uniform((int)((unsigned)team_thread() / GROUP_THREADS)) * RING_SLICES * SLICE_CELLS;
  NO_UNROLL
  for (int round = 0, tap = 0; round < p->rounds; round++) {
    const uint32_t input = board + slots->slice * SLICE_CELLS + tap_shift(taps, tap);
    const uint32_t weights = team_address(p->stage->weights[slots->round]) / sizeof(KeptRun);
    await_bell(&p->stage->bells[slots->round], slots->parity);
    open_group(sums, 2 * ROW_RUNS * RUN);
    UNROLL
    for (int i = 0; i < RING_SLICE / 8; i += 2)
      group_multiply_256(describe_operand(input + i * PLANE_CELLS, PLANE_CELLS, RANK_CELLS),
                         describe_operand(weights + i * HALF_COLUMNS, HALF_COLUMNS, 8), sums);
    close_group();
    finish_earlier_groups();

    const bool onward = ++tap == taps;
    if (onward) await_slice();
    stage_barrier();
    start_weights(p);
    if (++slots->round == RING_ROUNDS) slots->round = 0, slots->parity ^= 1;
    if (onward) {
      start_slice(p);
      tap = 0;
      slots->slice = slots->slice == RING_SLICES - 1 ? 0 : slots->slice + 1;
    }
  }
  finish_groups(sums, 2 * ROW_RUNS * RUN);
}

// A lane has runs of row `first.row` and of the eighth after it.
INLINE void fetch_addends(const Product *product, Cell first, HalfRun addends[2][ROW_RUNS]) {
  UNROLL
  for (int i = 0; i < 2; i++) {
    const Half *const row = (const Half *)product->addend +
                            ((size_t)(first.row + 8 * i) * product->width + first.column);
    UNROLL
    for (int run = 0; run < ROW_RUNS; run++)
      addends[i][run] =
          first.row + 8 * i < product->rows && first.column + run * SINK_STRIDE < product->width
              ? *(const HalfRun *)(row + run * SINK_STRIDE)
              : (HalfRun){0};
  }
}

// Where a lane keeps number `index` of its upper or lower row.
INLINE int sum_index(int lower, int index) { return index / 2 * 4 + lower * 2 + index % 2; }

INLINE void add_run(float *sums, int lower, int run, Run terms) {
  UNROLL
  for (int i = 0; i < RUN; i++) sums[sum_index(lower, run * RUN + i)] += terms[i];
}

INLINE void half_product(const Product *product, int team, int teams, HalfStage *stage,
                         RowSink sink, const void *context) {
  const unsigned thread = team_thread();
  const Cell own = {(int)(thread / LANES * 16 + thread % LANES / QUAD), (int)(thread % QUAD * RUN)};
  Pipeline p = open_pipeline(product, team, teams, stage);
  Progress at = p.input;
  for (int i = 0; i < RING_ROUNDS - 1; i++) start_weights(&p);
  NO_UNROLL
  for (int i = 0; i < RING_SLICES - 1; i++) start_slice(&p);
  __asm__ volatile("cp.async.wait_group %0;" : : "n"(RING_SLICES - 2) : "memory");
  stage_barrier();

  Slots slots = {0};
  for (; at.down < p.blocks.row; next_block(&p, &at)) {
    const Cell first = {at.down * HALF_ROWS + own.row, at.across * HALF_COLUMNS + own.column};
    HalfRun addends[2][ROW_RUNS];
    if (product->addend) fetch_addends(product, first, addends);
    float sums[2 * ROW_RUNS * RUN] = {0};
    const int bias_column = at.across * HALF_COLUMNS + (int)thread;
    const float bias = bias_column < product->width ? product->biases[bias_column] : 0;
    multiply_block(&p, &slots, sums);
    stage->biases[thread] = bias;
    team_barrier();
    if (product->addend) {
      UNROLL
      for (int i = 0; i < 2 * ROW_RUNS; i++)
        add_run(sums, i % 2, i / 2, __builtin_convertvector(addends[i % 2][i / 2], Run));
    }
    UNROLL
    for (int run = 0; run < ROW_RUNS; run++) {
      const Run biases = load_staged(&stage->biases[own.column + run * SINK_STRIDE]);
      add_run(sums, 0, run, biases);
      add_run(sums, 1, run, biases);
    }
    pin_sums(sums, 2 * ROW_RUNS * RUN);
    UNROLL
    for (int i = 0; i < 2; i++) {
      Run row[ROW_RUNS];
      UNROLL
      for (int j = 0; j < ROW_RUNS * RUN; j++) row[j / RUN][j % RUN] = sums[sum_index(i, j)];
      sink(context, first.row + 8 * i, first.column, row, ROW_RUNS);
    }
  }
  if (thread < RING_ROUNDS) close_bell(&stage->bells[thread]);
}

// The fp16 matrix product on sm_90a. Included by matrix.h.
//
// Each multiprocessor has one team, which makes block after block. Each of its two groups takes 64
// rows, staged as a board, and all 256 columns. A round multiplies one slice of k at one tap.
// Slices and rounds of weights are copied into two rings, some way ahead and across the ends of
// blocks. A block's addend goes through the ring too, as its first slices. The weights go by bulk
// copy, because ordinary loads would queue behind the input's slow ones.
#pragma once

#include "offload/platform/wgmma.h"

enum {
  HALF_ROWS = 128,
  HALF_COLUMNS = 256,
  HALF_TEAMS = 1,
  ROW_RUNS = HALF_COLUMNS / SINK_STRIDE, // for each lane
  BLOCK_SUMS = 2 * ROW_RUNS * RUN,

  RING_SLICE = 64,
  RING_SLICES = 6,
  RING_ROUNDS = 3,
  ROUND_WEIGHTS = RING_SLICE * HALF_COLUMNS,
  LINE = RING_SLICE * sizeof(Half),
  SLOT_BYTES = PLANE_CELLS * LINE,
};

typedef struct {
  _Alignas(128) Half weights[RING_ROUNDS][ROUND_WEIGHTS];
  KeptRun input[(2 * RING_SLICES * SLOT_BYTES + FIRST_CELL * LINE) / sizeof(KeptRun)];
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

// What a team copies next.
typedef struct {
  int row;  // the block's first
  int step; // a slice of the block, which is negative in the addend; or a round
  int slot; // in the ring
} Progress;

typedef struct {
  const Product *product;
  HalfStage *stage;
  int column, stride; // the first of the team's columns, and the rows from a block to its next
  int addend_slices, slices, rounds;
  const Half *panel; // the team's weights
  Progress input, weights;

  // The slots that are in use, and the parity of the turns of the weights' ring.
  int slice, round;
  uint32_t parity;
} Pipeline;

INLINE int next_slot(int slot, int slots) { return slot == slots - 1 ? 0 : slot + 1; }

// A slot is laid out as one plane of boards.h, but its cells are lines of RING_SLICE channels,
// which is what asynchronous copies want. This thread's group has a ring of its own.
INLINE uint32_t ring_address(const Pipeline *p, int slot, unsigned square, unsigned channel) {
  const unsigned ring = (unsigned)team_thread() / GROUP_THREADS * RING_SLICES * SLOT_BYTES;
  return team_address(p->stage->input) + ring + (FIRST_CELL + square + square / 8) * LINE +
         channel * sizeof(Half) + slot * SLOT_BYTES;
}

// Starts the copies of the next slice, as a group of their own.
INLINE void start_slice(Pipeline *p) {
  enum { RUNS = RING_SLICE / RUN, ROWS = GROUP_THREADS / RUNS };
  const Product *const product = p->product;
  const unsigned thread = team_thread(), square = thread / RUNS % ROWS,
                 channel = thread % RUNS * RUN;
  const bool addend = p->input.step < 0;
  const int k = p->input.step * RING_SLICE + (addend ? p->column + HALF_COLUMNS : 0) + (int)channel;
  const int row = p->input.row + (int)(thread / GROUP_THREADS * 64 + square);
  const int pitch = addend ? product->width : product->depth + product->gap;
  const int rows = k < (addend ? product->width : product->depth) ? product->rows - row : 0;
  const Half *from =
      (const Half *)(addend ? product->addend : product->input) + ((ptrdiff_t)row * pitch + k);
  const uint32_t to = ring_address(p, p->input.slot, square, channel);
  UNROLL
  for (int i = 0; i < 64; i += ROWS, from += ROWS * pitch)
    start_copy_at(swizzle(to + i / 8 * RANK_CELLS * LINE), from, i < rows);
  __asm__ volatile("cp.async.commit_group;" ::: "memory");
  p->input.slot = next_slot(p->input.slot, RING_SLICES);
  if (++p->input.step == p->slices)
    p->input = (Progress){p->input.row + p->stride, -p->addend_slices, p->input.slot};
}

// Waits for the next slice. The present one may still be in use, but the one before it is refilled.
INLINE void turn_ring(Pipeline *p) {
  __asm__ volatile("cp.async.wait_group %0;" : : "n"(RING_SLICES - 3) : "memory");
  stage_barrier();
  p->slice = next_slot(p->slice, RING_SLICES);
}

INLINE void start_weights(Pipeline *p) {
  if (team_thread() == 0 && p->weights.row < p->product->rows)
    start_bulk_copy(p->stage->weights[p->weights.slot],
                    p->panel + (size_t)p->weights.step * ROUND_WEIGHTS,
                    ROUND_WEIGHTS * sizeof(Half), &p->stage->bells[p->weights.slot]);
  p->weights.slot = next_slot(p->weights.slot, RING_ROUNDS);
  if (++p->weights.step == p->rounds)
    p->weights = (Progress){p->weights.row + p->stride, 0, p->weights.slot};
}

INLINE void open_pipeline(const Product *product, int team, int teams, HalfStage *stage,
                          Pipeline *p) {
  const int across = (product->width + HALF_COLUMNS - 1) / HALF_COLUMNS,
            slices = slice_count(product->depth);
  const int row = team / across * HALF_ROWS, rounds = slices * product->taps,
            thread = team_thread();
  const int addend_slices = product->addend ? HALF_COLUMNS / RING_SLICE : 0;
  *p = (Pipeline){product,
                  stage,
                  team % across * HALF_COLUMNS,
                  teams / across * HALF_ROWS,
                  addend_slices,
                  slices,
                  rounds,
                  (const Half *)product->weights + (size_t)(team % across) * rounds * ROUND_WEIGHTS,
                  {row, -addend_slices},
                  {row}};
  const float bias = p->column + thread < product->width ? product->biases[p->column + thread] : 0;
  if (thread < RING_ROUNDS) open_bell(&stage->bells[thread]);
  if (product->taps > 1) clear_cells(stage->input, sizeof stage->input / sizeof(KeptRun));
  stage_barrier();
  for (int i = 0; i < RING_ROUNDS - 1; i++) start_weights(p);
  NO_UNROLL
  for (int i = 0; i < RING_SLICES - 1; i++) start_slice(p);
  stage->biases[thread] = bias;
  __asm__ volatile("cp.async.wait_group %0;" : : "n"(RING_SLICES - 2) : "memory");
  stage_barrier();
}

// A lane has ROW_RUNS runs of an upper row of the block, and of the eighth row after it.
INLINE Cell own_corner(void) {
  const unsigned thread = fresh_thread();
  return (Cell){(int)(thread / LANES * 16 + thread % LANES / QUAD), (int)(thread % QUAD * RUN)};
}

INLINE int sum_index(int lower, int index) { return index / 2 * 4 + lower * 2 + index % 2; }

// The sums start as the biases and the addend.
INLINE void start_sums(Pipeline *p, float *sums) {
  enum { SLICE_RUNS = RING_SLICE / SINK_STRIDE };
  const Cell own = own_corner();
  UNROLL
  for (int run = 0; run < ROW_RUNS; run++) {
    const Run biases = load_staged(&p->stage->biases[own.column + run * SINK_STRIDE]);
    UNROLL
    for (int i = 0; i < 2 * RUN; i++) sums[sum_index(i % 2, run * RUN + i / 2)] = biases[i / 2];
  }
  if (p->addend_slices == 0) return;
  UNROLL
  for (int first = 0; first < ROW_RUNS; first += SLICE_RUNS) {
    const uint32_t line = ring_address(p, p->slice, own.row % 64, own.column);
    UNROLL
    for (int i = 0; i < 2 * SLICE_RUNS; i++) {
      const uint32_t at =
          swizzle(line + i / 2 * SINK_STRIDE * sizeof(Half) + i % 2 * RANK_CELLS * LINE);
      const Run terms =
          load_run((const char *)p->stage->input + (at - team_address(p->stage->input)), 0, true);
      UNROLL
      for (int j = 0; j < RUN; j++) sums[sum_index(i % 2, (first + i / 2) * RUN + j)] += terms[j];
    }
    turn_ring(p);
    start_slice(p);
  }
}

INLINE void multiply_block(Pipeline *p, float *sums) {
  const int taps = p->product->taps;
  const uint32_t ring = uniform((int)ring_address(p, 0, 0, 0));
  int left = p->rounds, tap = 0;
  pin_sums(sums, BLOCK_SUMS);
  NO_UNROLL
  do {
    const uint32_t input =
        (ring + p->slice * SLOT_BYTES + tap_shift(taps, tap) * LINE) / sizeof(KeptRun);
    const uint32_t weights = team_address(p->stage->weights[p->round]) / sizeof(KeptRun);
    await_bell(&p->stage->bells[p->round], p->parity);
    open_group(sums, BLOCK_SUMS);
    UNROLL
    for (int i = 0; i < RING_SLICE / 8; i += 2)
      group_multiply_256(describe_lines(input + i, RANK_CELLS * LINE / sizeof(KeptRun)),
                         describe_operand(weights + i * HALF_COLUMNS, HALF_COLUMNS, 8), sums);
    close_group();
    finish_earlier_groups();

    tap = next_slot(tap, taps);
    if (tap == 0)
      turn_ring(p);
    else
      team_barrier();
    start_weights(p);
    if (tap == 0) start_slice(p);
    p->round = next_slot(p->round, RING_ROUNDS);
    p->parity ^= p->round == 0;
  } while (--left > 0);
  finish_groups(sums, BLOCK_SUMS);
}

INLINE void half_product(const Product *product, int team, int teams, HalfStage *stage,
                         RowSink sink, const void *context) {
  Pipeline p;
  const int across = (product->width + HALF_COLUMNS - 1) / HALF_COLUMNS;
  open_pipeline(product, team, teams, stage, &p);
  for (int row = team / across * HALF_ROWS; row < product->rows; row += p.stride) {
    float sums[BLOCK_SUMS];
    start_sums(&p, sums);
    multiply_block(&p, sums);
    UNROLL
    for (int lower = 0; lower < 2; lower++) {
      const Cell own = own_corner();
      Run runs[ROW_RUNS];
      UNROLL
      for (int i = 0; i < ROW_RUNS * RUN; i++) runs[i / RUN][i % RUN] = sums[sum_index(lower, i)];
      sink(context, row + own.row + 8 * lower, p.column + own.column, runs, ROW_RUNS);
    }
  }
  finish_copies();
  if (team_thread() < RING_ROUNDS) close_bell(&stage->bells[team_thread()]);
}

// The pipeline of pipelined.h's weights. A slice of weights is the SLICE_K rows that multiply one
// slice of A at one tap. A team reads its panels from end to end for each block.
//
// With STAGED_WEIGHTS they are brought to a ring in team memory by bulk copies, because ordinary
// loads would queue behind A's slower ones. Otherwise each group loads its own from device memory.
#pragma once

#include "offload/gemm/pipeline_shape.h"

enum { SLICE_STEPS = SLICE_K / STEP_K, SLICE_WEIGHTS = SLICE_K * PANEL_N };

_Static_assert(!MMA_ASYNC || SLICE_K == 64, "mma_narrow_index keeps a slice's columns together");

// The ring has room for B_STAGES slices of a whole block, and for more of a narrow one.
enum {
  RING_COLUMNS = B_STAGES * BLOCK_N,
  MAX_B_STAGES = STAGED_WEIGHTS ? RING_COLUMNS / CHANNEL_MULTIPLE : 1,
};

// Lives in team memory.
typedef struct {
  _Alignas(128) MmaElement stages[STAGED_WEIGHTS ? RING_COLUMNS * SLICE_K : 1];
  Mbarrier filled[MAX_B_STAGES];
} BRing;

typedef struct {
  const MmaElement *panel; // from this thread's first column on
  int slices;              // in a panel
  int next; // the slice that is copied next if they are staged, and else multiplied next

  // If they are staged. The stage and its mbarrier's parity carry on from one sequence of blocks to
  // the next. Only the first warp counts the copies, and one of its threads starts them.
  BRing *ring;
  int stage, copies_left;
  int slice_weights; // fewer than SLICE_WEIGHTS in a narrow panel
  uint32_t parity;

  StepWeights prefetched[SLICE_STEPS];
} BPipeline;

INLINE int next_modulo(int number, int count) { return number == count - 1 ? 0 : number + 1; }

// The team needs an async_team_barrier() after open_b_pipeline(), and a barrier before
// close_b_pipeline().
INLINE void open_b_pipeline(BPipeline *p, BRing *ring) {
  *p = (BPipeline){.ring = ring};
  if (!STAGED_WEIGHTS) return;
  for (int i = (int)reread_team_thread(); i < MAX_B_STAGES; i += TEAM_THREADS)
    mbarrier_init(&ring->filled[i]);
}

INLINE void close_b_pipeline(const BPipeline *p) {
  if (!STAGED_WEIGHTS) return;
  for (int i = (int)reread_team_thread(); i < MAX_B_STAGES; i += TEAM_THREADS)
    mbarrier_invalidate(&p->ring->filled[i]);
}

INLINE const MmaElement *next_weights(const BPipeline *p) {
  return p->panel + (ptrdiff_t)p->next * (STAGED_WEIGHTS ? p->slice_weights : SLICE_WEIGHTS);
}

// Here and below, `columns` is the width of the block.
INLINE MmaElement *stage_weights(const BPipeline *p, int stage, int columns) {
  return p->ring->stages + stage * SLICE_K * columns;
}

INLINE void start_bulk_copy(BPipeline *p, int stage, int columns) {
  if (p->copies_left <= 0) return;
  if (lane_index() == 0)
    bulk_copy(stage_weights(p, stage, columns), next_weights(p),
              SLICE_K * columns * sizeof(MmaElement), &p->ring->filled[stage]);
  p->next = next_modulo(p->next, p->slices);
  p->copies_left--;
}

// Starts to fetch the weights from `column` on, for a sequence of blocks.
INLINE void start_b_pipeline(BPipeline *p, const Gemm *gemm, BlockSequence blocks, int column) {
  const PackedLayer b = gemm->b;
  const int packed_width = block_width(gemm);
  if (STAGED_WEIGHTS) column = column / packed_width * PANEL_N + column % packed_width;
  p->panel = (const MmaElement *)b.weights +
             mma_narrow_index(weight_index(b.k, b.taps, 0, 0, column), packed_width);
  p->slice_weights = SLICE_K * packed_width;
  p->slices = divide_up(b.k, SLICE_K) * b.taps;
  p->next = 0;
  if (STAGED_WEIGHTS) {
    const int copies = divide_up(gemm->m - blocks.first_row, blocks.row_stride) * p->slices;
    p->copies_left = warp_uniform(team_thread() < LANES ? copies : 0);
    const int stages = RING_COLUMNS / blocks.width;
    NO_UNROLL
    for (int i = 1, stage = p->stage; i < stages && p->copies_left > 0;
         i++, stage = next_modulo(stage, stages))
      start_bulk_copy(p, stage, blocks.width);
  } else if (PREFETCH_WEIGHTS) {
    UNROLL
    for (int step = 0; step < SLICE_STEPS; step++)
      p->prefetched[step] = fetch_weights(p->panel + step * STEP_WEIGHTS, false, PASS_COLUMNS);
  }
}

INLINE void wait_for_weights(const BPipeline *p) {
  if (STAGED_WEIGHTS) mbarrier_wait(&p->ring->filled[p->stage], p->parity);
}

// The slice that follows the next `count`, which do not cross the panel's end.
INLINE int slice_after(const BPipeline *p, int count) {
  return p->next + count == p->slices ? 0 : p->next + count;
}

// The width of a staged block whose instruction tiles have `width` columns.
INLINE int staged_columns(int width) { return width * (BLOCK_N / MMA_N); }

// Multiplies a slice of A by slice number `i` of an iteration's `count`, for the register tile that
// starts `column` columns into the group tile. Prefetched weights are replaced after their use.
// `width` is that of the instruction tiles, a constant.
INLINE void multiply_slice(BPipeline *p, SharedTile a, unsigned zero_tiles, int i, int count,
                           unsigned column, int width, RegisterTile *d) {
  const MmaElement *weights =
      STAGED_WEIGHTS ? stage_weights(p, p->stage, staged_columns(width)) : next_weights(p);
  weights += weight_index(p->slices * SLICE_K, 1, 0, i * SLICE_K, column);
  // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): only targets that prefetch read it
  const MmaElement *const following =
      i + 1 < count ? weights + SLICE_WEIGHTS
                    : p->panel + (ptrdiff_t)slice_after(p, count) * SLICE_WEIGHTS;
  UNROLL
  for (int step = 0; step < SLICE_STEPS; step++) {
    StepWeights *const b = &p->prefetched[step];
    if (!PREFETCH_WEIGHTS)
      *b = fetch_weights(weights + mma_narrow_index(step * STEP_WEIGHTS, width), STAGED_WEIGHTS,
                         PASS_N * width);
    multiply_step(d, a, step * STEP_K, b, zero_tiles);
    if (PREFETCH_WEIGHTS) *b = fetch_weights(following + step * STEP_WEIGHTS, false, PASS_COLUMNS);
  }
}

// Ends an iteration of `count` slices. With staged weights, the team must have finished the
// iteration before it.
INLINE void advance_weights(BPipeline *p, int count, int width) {
  if (!STAGED_WEIGHTS) {
    p->next = slice_after(p, count);
    return;
  }
  const int columns = staged_columns(width), stages = RING_COLUMNS / columns;
  start_bulk_copy(p, (p->stage == 0 ? stages : p->stage) - 1, columns);
  p->stage = next_modulo(p->stage, stages);
  p->parity ^= p->stage == 0;
}

// The pipeline of pipelined.h's weights. A slice of weights is the SLICE_K rows that multiply one
// slice of A at one tap. A team reads its panels from end to end for each block.
//
// With STAGED_WEIGHTS they are brought to a ring in team memory by bulk copies, because ordinary
// loads would queue behind A's slower ones. Otherwise each group loads its own from device memory.
#pragma once

#include "offload/gemm/pipeline_shape.h"

enum { SLICE_STEPS = SLICE_K / STEP_K, SLICE_WEIGHTS = SLICE_K * PANEL_N };

_Static_assert(!MMA_ASYNC || SLICE_K == 64, "mma_narrow_index keeps a slice's columns together");

enum {
  // The ring has room for B_STAGES slices of a whole block, and for more of a narrow one.
  RING_COLUMNS = B_STAGES * WIDEST_BLOCK,

  // One copy fills a stage, or one for each panel of each segment. No segment crosses the end of a
  // wider panel, since a layer of whole segments has panels of whole segments. The warps take the
  // copies in turn.
  STAGE_COPIES = SEGMENTED ? WIDEST_BLOCK / (+PANEL_N < +SEGMENT_N ? +PANEL_N : +SEGMENT_N) : 1,
  WARP_COPIES = (STAGE_COPIES + WARPS - 1) / WARPS,
};

_Static_assert(RING_COLUMNS / CHANNEL_MULTIPLE <= MAX_RING_STAGES, "each stage has an mbarrier");

// Lives in team memory.
typedef struct {
  _Alignas(128) MmaElement stages[STAGED_WEIGHTS ? RING_COLUMNS * SLICE_K : 1];
} BRing;

typedef struct {
  const MmaElement *panels[WARP_COPIES]; // from this thread's first column on
  int slices;                            // in a panel
  int next; // the slice that is copied next if they are staged, and else multiplied next

  // If they are staged. The stage and the parities carry on from one sequence of blocks to the
  // next.
  BRing *ring;
  RingBarriers *barriers;
  uint32_t parities;
  int stage;
  bool refilled;     // the stage before that
  int first_copy;    // this warp's, of a stage's
  int stages_left;   // that this warp has to fill
  int slice_weights; // fewer than SLICE_WEIGHTS in a narrow panel

  StepWeights prefetched[SLICE_STEPS];
} BPipeline;

// With staged weights the barriers must be open, for STAGE_COPIES, and the team needs a barrier
// before each of these two.
INLINE BPipeline open_b_pipeline(BRing *ring, RingBarriers *barriers) {
  return (BPipeline){.ring = ring,
                     .barriers = barriers,
                     .parities = STAGED_WEIGHTS ? barriers->parities : 0,
                     .first_copy = SEGMENTED ? warp_uniform(warp_index()) : 0};
}

INLINE void close_b_pipeline(const BPipeline *p) {
  if (STAGED_WEIGHTS && team_thread() == 0) p->barriers->parities = p->parities;
}

INLINE const MmaElement *next_weights(const BPipeline *p, int i) {
  return p->panels[i] + (unsigned)(p->next * (STAGED_WEIGHTS ? p->slice_weights : SLICE_WEIGHTS));
}

// Here and below, `columns` is the width of the block.
INLINE MmaElement *stage_weights(const BPipeline *p, int stage, int columns) {
  return p->ring->stages + stage * SLICE_K * columns;
}

INLINE void start_bulk_copies(BPipeline *p, int stage, int columns) {
  if (p->stages_left <= 0) return;
  const int weights = SLICE_K * columns / STAGE_COPIES;
  UNROLL
  for (int i = 0, copy = p->first_copy; i < WARP_COPIES; i++, copy += WARPS)
    if (i == 0 || copy < STAGE_COPIES)
      bulk_copy(stage_weights(p, stage, columns) + copy * weights, next_weights(p, i),
                weights * sizeof(MmaElement), &p->barriers->filled[stage]);
  p->next = next_modulo(p->next, p->slices);
  p->stages_left--;
}

// Starts to fetch the weights for a sequence of blocks, from their column `offset` on.
INLINE void start_b_pipeline(BPipeline *p, const Gemm *gemm, BlockSequence blocks, int offset) {
  const PackedLayer b = gemm->b;
  const int packed_width = block_width(gemm);
  UNROLL
  for (int i = 0; i < WARP_COPIES; i++) {
    const int copy = (p->first_copy + i * WARPS) % STAGE_COPIES;
    int column = result_column(gemm, blocks, offset + copy * (WIDEST_BLOCK / STAGE_COPIES));
    if (STAGED_WEIGHTS) column = column / packed_width * PANEL_N + column % packed_width;
    p->panels[i] = (const MmaElement *)b.weights +
                   mma_narrow_index(weight_index(b.k, b.taps, 0, 0, column), packed_width);
  }
  p->slice_weights = SLICE_K * packed_width;
  p->slices = divide_up(b.k, SLICE_K) * b.taps;
  p->next = 0;
  p->refilled = false;
  if (STAGED_WEIGHTS) {
    const int total = divide_up(gemm->m - blocks.first_row, blocks.row_stride) * p->slices;
    p->stages_left = warp_uniform(warp_index() < STAGE_COPIES ? total : 0);
    const int stages = RING_COLUMNS / blocks.width;
    NO_UNROLL
    for (int i = 1, stage = p->stage; i < stages && p->stages_left > 0;
         i++, stage = next_modulo(stage, stages))
      start_bulk_copies(p, stage, blocks.width);
  } else if (PREFETCH_WEIGHTS) {
    UNROLL
    for (int step = 0; step < SLICE_STEPS; step++)
      p->prefetched[step] = fetch_weights(p->panels[0] + step * STEP_WEIGHTS, false, PASS_COLUMNS);
  }
}

INLINE void wait_for_weights(const BPipeline *p) {
  if (STAGED_WEIGHTS) mbarrier_wait(&p->barriers->filled[p->stage], p->parities >> p->stage & 1);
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
      STAGED_WEIGHTS ? stage_weights(p, p->stage, staged_columns(width)) : next_weights(p, 0);
  weights += weight_index((STAGED_WEIGHTS ? 1 : p->slices) * SLICE_K, 1, 0, i * SLICE_K, column);
  // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): only targets that prefetch read it
  const MmaElement *const following =
      i + 1 < count ? weights + SLICE_WEIGHTS
                    : p->panels[0] + (ptrdiff_t)slice_after(p, count) * SLICE_WEIGHTS;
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

// Fills the stage before the one in use again, now that the team has finished with it. A long
// epilogue calls this, and otherwise the end of the next iteration does.
INLINE void refill_weights(BPipeline *p, int columns) {
  if (!p->refilled)
    start_bulk_copies(p, (p->stage == 0 ? RING_COLUMNS / columns : p->stage) - 1, columns);
  p->refilled = true;
}

// Ends an iteration of `count` slices. With staged weights, the team must have finished the
// iteration before it.
INLINE void advance_weights(BPipeline *p, int count, int width) {
  if (!STAGED_WEIGHTS) {
    p->next = slice_after(p, count);
    return;
  }
  const int columns = staged_columns(width), stages = RING_COLUMNS / columns;
  refill_weights(p, columns);
  p->refilled = false;
  p->parities ^= 1U << p->stage;
  p->stage = next_modulo(p->stage, stages);
}

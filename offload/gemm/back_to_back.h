// Back-to-back GEMMs: layers of which one's result is the next one's A, and stays in team memory.
// The blocks and group tiles are pipelined.h's, and so is the order of each sum. The weights of all
// the layers pass through one ring, in an order that the kernel lists.
//
// The file that includes this one defines MMA_DTYPE_BITS. It needs STAGED_WEIGHTS to run.
#pragma once

#include "offload/gemm/pipeline_shape.h"

enum {
  // Two layers' accumulators must fit in registers together, so one has only NARROW_N columns. A
  // stage of the ring has STAGE_PARTS parts: the columns of one slice of a wide layer, or so many
  // slices of a narrow one.
  NARROW_N = MMA_ASYNC ? BLOCK_N / 2 : BLOCK_N,
  STAGE_PARTS = BLOCK_N / NARROW_N,
  PART_WEIGHTS = SLICE_K * NARROW_N,

  // The channels of a slice, and a thread's vectors in each row of them.
  SLICE_CHANNELS = SLICE_K * MMA_PACKING,
  SLICE_RESULTS = SLICE_CHANNELS / VECTOR_STRIDE,
};

// One slice of a block's rows, in team memory.
typedef struct {
  _Alignas(128) MmaVector vectors[STAGED_WEIGHTS ? BLOCK_M * SLICE_VECTORS : 1];
} ResidentSlice;

INLINE SharedTile slice_tile(const ResidentSlice *slices, int slice) {
  return (SharedTile){slices->vectors,
                      slice * BLOCK_M * SLICE_VECTORS,
                      .row_stride = SLICE_VECTORS,
                      .rank_stride = 8 * SLICE_VECTORS,
                      .board_stride = 64 * SLICE_VECTORS,
                      .k_stride = 1,
                      .swizzled = MMA_ASYNC};
}

INLINE int own_row(int i) { return group_row() + mma_first_row() + row_step(i); }

// One vector of a layer's results, as the next layer reads it.
typedef MmaActivation Operands
    __attribute__((vector_size(VECTOR_SIZE * sizeof(MmaActivation)), may_alias));

// The thread's vector number `j` of slice number `slice`, in its own row number `i`. In a swizzled
// tile its rows are whole ranks apart, and so permuted alike.
INLINE Operands *own_operands(const ResidentSlice *slices, int slice, int i, int j) {
  const unsigned channel = mma_first_column() + j * VECTOR_STRIDE;
  MmaVector *const vector = tile_vector(slice_tile(slices, 0), own_row(0), channel / MMA_PACKING) +
                            row_step(i) * SLICE_VECTORS + slice * BLOCK_M * SLICE_VECTORS;
  return (Operands *)vector + channel / VECTOR_SIZE % MMA_PACKING;
}

// Where the weights of one slice start, for the columns from `column` on. The layer has `k`
// inputs, and its panels must be PANEL_N wide.
INLINE const MmaElement *slice_weights(const void *weights, unsigned k, int slice, int column) {
  return (const MmaElement *)weights +
         mma_narrow_index(weight_index(k / MMA_PACKING, 1, 0, slice * SLICE_K, column), PANEL_N);
}

// Lives in team memory.
typedef struct {
  _Alignas(128) MmaElement stages[B_STAGES][STAGE_PARTS][STAGED_WEIGHTS ? PART_WEIGHTS : 1];
  RingBarriers barriers;
} WeightRing;

// A thread's place in the ring. The warp of each part's number copies that part.
typedef struct {
  WeightRing *ring;
  const MmaElement *const *sources; // in team memory, as [stage of a block][part]
  int count, next;                  // a block's stages, and the one that is copied next
  int part, copies_left;            // this warp's
  int group;                        // the thread's, which has the rows from GROUP_M times that on
  int stage;
  uint32_t parity;
} WeightStream;

INLINE void copy_stage(WeightStream *s, int stage) {
  if (s->copies_left <= 0) return;
  bulk_copy(s->ring->stages[stage][s->part], s->sources[s->next * STAGE_PARTS + s->part],
            sizeof(MmaElement[PART_WEIGHTS]), &s->ring->barriers.filled[stage]);
  s->next = next_modulo(s->next, s->count);
  s->copies_left--;
}

// For so many `blocks`, each of which takes `count` stages. The whole team calls it, and its
// barrier follows the writes to `sources`.
INLINE WeightStream open_weight_stream(WeightRing *ring, const MmaElement *const *sources,
                                       int count, int blocks) {
  open_ring_barriers(&ring->barriers, STAGE_PARTS);
  async_team_barrier();
  const int part = warp_uniform(warp_index());
  WeightStream s = {ring,
                    sources,
                    count,
                    0,
                    part,
                    part < STAGE_PARTS ? blocks * count : 0,
                    part * LANES / MMA_THREADS};
  UNROLL
  for (int stage = 0; stage < B_STAGES - 1; stage++) copy_stage(&s, stage);
  return s;
}

// d += a * the next stage. `width` is BLOCK_N or NARROW_N, a constant, and in the second case `a`
// is the first of STAGE_PARTS slices. On return the whole team has finished the stages before this
// one, and the MMAs of later ones see what it has stored in team memory so far.
INLINE void multiply_stage(WeightStream *s, SharedTile a, int width, Accumulators *d) {
  const MmaElement *const weights = (const MmaElement *)s->ring->stages[s->stage];
  const int columns = width < PASS_COLUMNS ? width : PASS_COLUMNS;
  a = tile_from_row(a, s->group * GROUP_M);
  mbarrier_wait(&s->ring->barriers.filled[s->stage], s->parity);
  mma_begin(d->passes[0][0].tiles[0][0], PASS_ACCUMULATORS * columns / PASS_COLUMNS);
  UNROLL
  for (int part = 0; part < BLOCK_N / width; part++, a.offset += BLOCK_M * SLICE_VECTORS) {
    for (int pass = 0; pass < GROUP_M / PASS_ROWS * (width / columns); pass++) {
      const int m = pass % (GROUP_M / PASS_ROWS), n = pass / (GROUP_M / PASS_ROWS);
      RegisterTile tile = d->passes[m][n];
      UNROLL
      for (int k = 0; k < SLICE_K; k += STEP_K) {
        const size_t first = mma_narrow_index(panel_index(k, n * PASS_COLUMNS), width);
        const StepWeights b = fetch_weights(weights + part * PART_WEIGHTS + first, true, columns);
        multiply_step(&tile, tile_from_row(a, m * PASS_ROWS), k, &b, 0);
      }
      d->passes[m][n] = tile;
    }
  }
  mma_commit();
  mma_wait_for_previous();
  async_team_barrier();
  copy_stage(s, (s->stage == 0 ? B_STAGES : s->stage) - 1);
  s->stage = next_modulo(s->stage, B_STAGES);
  s->parity ^= s->stage == 0;
}

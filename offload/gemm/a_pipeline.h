// The pipeline of pipelined.h's A operand. A slice is SLICE_K elements of a block's rows. Slices
// are copied into a ring of A_STAGES stages in team memory, ahead of their use and across the ends
// of blocks. All nine taps of a convolution read the same stage.
#pragma once

#include "offload/gemm/pipeline_shape.h"

enum {
  // A stage holds the block's boards, with their cells in halo.h's order. Asynchronous copies are
  // fast only if a cell's vectors are together, so for them it is [cell][vector]. Against bank
  // conflicts that is swizzled for wgmma, and otherwise padded. Other stages are [vector][cell].
  SWIZZLED = MMA_ASYNC,
  PADDED_VECTORS = SLICE_VECTORS + (PERSISTENT && !SWIZZLED),
  CELL_STRIDE = PERSISTENT ? PADDED_VECTORS : 1,

  // An interleaved tile never reads below a board, and dense layers alone need no halo.
  LEADING_CELLS = SEGMENTED     ? 0
                  : INTERLEAVED ? 1
                                : FIRST_CELL,
  STAGE_RANK_CELLS = SEGMENTED ? 8 : RANK_CELLS,
  STAGE_BOARD_CELLS = SEGMENTED ? 64 : BOARD_CELLS,
  BLOCK_CELLS = BLOCK_M / 64 * STAGE_BOARD_CELLS,
  STAGE_CELLS = SWIZZLED ? (BLOCK_CELLS + 7) / 8 * 8 : BLOCK_CELLS, // so all are swizzled alike
  STAGE_VECTORS = STAGE_CELLS * PADDED_VECTORS,
  RING_VECTORS =
      (A_STAGES - 1) * STAGE_VECTORS + BLOCK_CELLS * PADDED_VECTORS + LEADING_CELLS * CELL_STRIDE,

  // The slices that have been started and not yet multiplied. An asynchronous MMA may still be
  // reading one more stage.
  SLICES_AHEAD = A_STAGES - MMA_ASYNC,

  // A deep pipeline also brings each block's skip connection, as the block's first slices. In int8
  // they are its last, because the accumulators hold integers until then.
  STAGED_SKIP = STAGED_WEIGHTS,
  SKIP_FIRST = !MMA_INTEGER,
};

// Instructions issue slowly while wgmma runs, so a slice's copies need little arithmetic: most of
// this changes only when the source does, to a block's skip connection or to its A.
typedef struct {
  const MmaVector *ring;
  int read_offset, write_offset; // of the stage in use, and of the stage that is filled next
  MmaVector *to[OWN_COPIES];     // in the first stage

  int block_row;
  bool from_skip;
  const char *from; // this thread's first copy of the next slice
  int pitch_bytes;
  int slices_left;              // in this source
  int rows_left, channels_left; // from this thread's first copy on; the rest are zeros
} APipeline;

INLINE SharedTile stage_tile(const MmaVector *ring, int offset) {
  return (SharedTile){ring,
                      offset + LEADING_CELLS * CELL_STRIDE,
                      .row_stride = CELL_STRIDE,
                      .rank_stride = STAGE_RANK_CELLS * CELL_STRIDE,
                      .board_stride = STAGE_BOARD_CELLS * CELL_STRIDE,
                      .k_stride = PERSISTENT ? 1 : STAGE_CELLS,
                      .swizzled = SWIZZLED};
}

INLINE int next_stage(int offset) {
  return offset == (A_STAGES - 1) * STAGE_VECTORS ? 0 : offset + STAGE_VECTORS;
}

INLINE Dtype source_dtype(const Gemm *gemm, bool skip) {
  return MMA_INTEGER && !skip ? DTYPE_INT8 : gemm->dtype;
}

// A vector of the skip connection, from its stage.
INLINE Vector staged_skip(const MmaVector *vector) {
  return load_vector(vector, 0, MMA_UNITS ? DTYPE_FP16 : DTYPE_FP32);
}

// The columns of a block's skip connection that are staged. A norm in the epilogue reads all the
// accumulators, but a GEMM among other steps has none.
INLINE int skip_columns(const Gemm *gemm, BlockSequence blocks) {
  return gemm->wait ? blocks.width : BLOCK_N;
}

INLINE void set_source(APipeline *p, const Gemm *gemm, BlockSequence blocks, int block_row,
                       bool skip) {
  const unsigned thread = reread_team_thread();
  const int row = block_row + copy_row(thread), size = element_bytes(source_dtype(gemm, skip));
  const int channel = (skip ? blocks.column : 0) + copy_channel(thread);
  const int end_column =
      blocks.column + blocks.width < gemm->b.n ? blocks.column + blocks.width : gemm->b.n;
  p->block_row = block_row;
  p->from_skip = skip;
  p->pitch_bytes = (skip ? gemm->b.n : gemm->a_pitch) * size;
  p->from = (const char *)(skip ? gemm->skip : gemm->a) + (ptrdiff_t)row * p->pitch_bytes +
            channel * size;
  p->slices_left = divide_up(skip ? skip_columns(gemm, blocks) : gemm->b.k, SLICE_K);
  p->rows_left = gemm->m - row;
  p->channels_left = (skip ? end_column : gemm->b.k) - channel;
}

// Starts this thread's copies of the next slice. Past the last block they are zeros.
INLINE void start_slice(APipeline *p, const Gemm *gemm, BlockSequence blocks) {
  const bool skip = STAGED_SKIP && p->from_skip;
  const int size = element_bytes(source_dtype(gemm, skip));
  GPU_UNROLL
  for (int i = 0; i < OWN_COPIES; i++) {
    const int row = copy_row(i * TEAM_THREADS), channel = copy_channel(i * TEAM_THREADS);
    const char *const from = p->from + (ptrdiff_t)row * p->pitch_bytes + channel * size;
    const bool valid = row < p->rows_left && channel < p->channels_left;
    copy_operand(p->to[i] + p->write_offset, from, source_dtype(gemm, skip), valid);
  }
  if (PERSISTENT) ASYNC_COPY_COMMIT();
  p->write_offset = next_stage(p->write_offset);
  p->from += SLICE_K * size;
  p->channels_left -= SLICE_K;
  if (--p->slices_left == 0) {
    const bool to_skip = STAGED_SKIP && !skip && gemm->skip,
               same_block = SKIP_FIRST ? skip : to_skip;
    set_source(p, gemm, blocks, p->block_row + (same_block ? 0 : blocks.row_stride), to_skip);
  }
}

// Starts the first slices of a sequence of blocks. No thread may still be using the ring.
INLINE void start_a_pipeline(APipeline *p, const Gemm *gemm, BlockSequence blocks,
                             const MmaVector *ring) {
  p->ring = ring;
  p->read_offset = p->write_offset = 0;
  GPU_UNROLL
  for (int i = 0; i < OWN_COPIES; i++) {
    const unsigned item = reread_team_thread() + i * TEAM_THREADS;
    p->to[i] = tile_vector(stage_tile(ring, 0), copy_row(item), copy_channel(item));
  }
  set_source(p, gemm, blocks, blocks.first_row, STAGED_SKIP && SKIP_FIRST && gemm->skip);
  NO_UNROLL
  for (int i = 0; i < SLICES_AHEAD; i++) start_slice(p, gemm, blocks);
}

// Waits until only the latest `PENDING` slices may be incomplete, for the whole team.
#define WAIT_FOR_SLICES(PENDING)                                                                   \
  do {                                                                                             \
    if (PERSISTENT) ASYNC_COPY_WAIT((PENDING) > 0 ? (PENDING) : 0);                                \
    async_team_barrier();                                                                          \
  } while (0)

// Moving on to the next slice is these two calls. After the first, the team has finished with the
// oldest stage, and the second fills it again.
INLINE void advance_slice(APipeline *p) {
  WAIT_FOR_SLICES(SLICES_AHEAD - 2);
  p->read_offset = next_stage(p->read_offset);
}

INLINE void refill_stage(APipeline *p, const Gemm *gemm, BlockSequence blocks) {
  if (A_STAGES > 1) {
    start_slice(p, gemm, blocks);
  } else if (p->block_row < gemm->m) { // the only stage, which is needed at once
    start_slice(p, gemm, blocks);
    team_barrier();
  }
}

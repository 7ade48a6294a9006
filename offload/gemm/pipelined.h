// A GEMM, or a 3x3 convolution as an implicit GEMM, from device memory to an epilogue.
//
// A team computes a block of BLOCK_M x BLOCK_N results, and each of its groups one tile of that, in
// registers. The main loop takes A from a_pipeline.h and the weights from b_pipeline.h.
//
// The file that includes this one defines MMA_DTYPE_BITS.
#pragma once

#include "offload/gemm/a_pipeline.h"
#include "offload/gemm/b_pipeline.h"
#include "offload/gemm/block_parts.h"

// The rows that have a number for each column of C. All but the biases are for int8 alone. The
// first STAGED_ROWS are copied to team memory: in int8 it has room only where it has the weights
// too.
enum { BIAS_ROW, SCALE_ROW, EPILOGUE_ROW, INT8_ROWS = EPILOGUE_ROW + 2 };
enum { STAGED_ROWS = !MMA_INTEGER ? 1 : SEGMENTED ? EPILOGUE_ROW : STAGED_WEIGHTS ? INT8_ROWS : 0 };

// Lives in team memory.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): only where it has no rows
typedef struct {
  _Alignas(128) MmaVector a_ring[RING_VECTORS];
  BRing b_ring;
  _Alignas(Vector) float rows[STAGED_ROWS ? STAGED_ROWS : 1][STAGED_ROWS ? BLOCK_N : 1];
} GemmMemory;

// NULL if the GEMM lacks it.
INLINE const float *column_row(const Gemm *gemm, int row) {
  if (row < EPILOGUE_ROW) return gemm->b.biases + row * gemm->b.n;
  return gemm->epilogue_rows ? gemm->epilogue_rows + (row - EPILOGUE_ROW) * gemm->b.n : NULL;
}

// A row's numbers for the thread's vector number `j`, whose first is at `column` of C.
INLINE Vector column_vector(const Gemm *gemm, const GemmMemory *memory, int row, int column,
                            int j) {
  if (STAGED_ROWS)
    return load_vector(memory->rows[row], group_column() + mma_first_column() + j * VECTOR_STRIDE,
                       DTYPE_FP32);
  column += j * VECTOR_STRIDE;
  return load_vector(column_row(gemm, row), column < gemm->b.n ? column : 0, DTYPE_FP32);
}

// Receives a thread's accumulators. The first is at `row` and `column` of C, and the others follow
// by own_row_step() and VECTOR_STRIDE. They may lie past the end of C, or outside the team's part.
typedef void (*GemmEpilogue)(const void *context, const Accumulators *d, int row, int column,
                             BlockPart part);

INLINE GemmShape gemm_shape(void) {
  return (GemmShape){.block_m = BLOCK_M,
                     .block_n = BLOCK_N,
                     .slice_k = SLICE_K * MMA_PACKING,
                     .element_bytes = sizeof(MmaWeight),
                     .whole_unit = PERSISTENT,
                     .whole_rows = GROUP_N == BLOCK_N,
                     .staged_weights = STAGED_WEIGHTS,
                     .a_offset = MMA_A_OFFSET,
                     .narrow_widths = NARROW_WIDTHS};
}

// The sequences of a GEMM that has a launch to itself. The host calls it.
static inline int sequence_count(const Device *device, GemmShape shape, int m,
                                 const PackedLayer *layer) {
  if (device->threads == 1) return host_sequence_count(device->teams, m, layer);
  const int down = divide_up(m, shape.block_m), across = divide_up(layer->n, shape.block_n);
  return count_sequences(down, across, gemm_teams(device, shape));
}

// The row, in the team's block, of a thread's first accumulators, and the way from there to its own
// row number `i`.
INLINE int first_own_row(void) {
  const int row = group_row() + mma_first_row();
  return INTERLEAVED ? (int)interleaved_square(row) : row;
}

INLINE int own_row_step(int i) {
  return INTERLEAVED ? (int)interleaved_square(row_step(i)) : row_step(i);
}

// One team's state.
typedef struct {
  const Gemm *gemm;
  GemmMemory *memory;
  BlockSequence blocks;
  BlockPart part;
  APipeline a;
  BPipeline b;
} Pipeline;

INLINE void start_pipeline(Pipeline *p, BlockSequence blocks) {
  enum { OWN_COLUMNS = (BLOCK_N + TEAM_THREADS - 1) / TEAM_THREADS };
  const Gemm *const gemm = p->gemm;
  p->blocks = blocks;
  float rows[INT8_ROWS][OWN_COLUMNS]; // loaded first and stored last, to overlap their latency
  for (int row = 0; row < STAGED_ROWS; row++) {
    const float *const numbers = column_row(gemm, row);
    for (int i = 0; i < OWN_COLUMNS; i++) {
      const int column = result_column(gemm, blocks, team_thread() + i * TEAM_THREADS);
      rows[row][i] = (row < EPILOGUE_ROW || numbers) && column < gemm->b.n ? numbers[column] : 0;
    }
  }
  async_team_barrier();
  start_b_pipeline(&p->b, gemm, blocks, group_column());
  if (gemm->wait) grid_wait(*gemm->wait);
  start_a_pipeline(&p->a, gemm, blocks, p->memory->a_ring);
  for (int row = 0; row < STAGED_ROWS; row++)
    for (int i = 0, at = team_thread(); i < OWN_COLUMNS && at < BLOCK_N; i++, at += TEAM_THREADS)
      p->memory->rows[row][at] = rows[row][i];
  WAIT_FOR_SLICES(SLICES_AHEAD - 1);
}

INLINE void add_biases(const Pipeline *p, Accumulators *d) {
  const int column = group_column() + mma_first_column();
  GPU_UNROLL
  for (int j = 0; j < OWN_VECTORS; j++) {
    const Vector biases =
        load_vector(p->memory->rows[BIAS_ROW], column + j * VECTOR_STRIDE, DTYPE_FP32);
    GPU_UNROLL
    for (int i = 0; i < OWN_ROWS; i++)
      set_accumulators(d, i, j, get_accumulators(d, i, j) + biases);
  }
}

// Turns integer sums into floats, with their scales and biases.
INLINE void dequantise(const Pipeline *p, Accumulators *d) {
  const int column = p->blocks.column + group_column() + mma_first_column();
  GPU_UNROLL
  for (int j = 0; j < OWN_VECTORS; j++) {
    const Vector scales = column_vector(p->gemm, p->memory, SCALE_ROW, column, j);
    const Vector biases = column_vector(p->gemm, p->memory, BIAS_ROW, column, j);
    GPU_UNROLL
    for (int i = 0; i < OWN_ROWS; i++)
      set_accumulators(d, i, j, get_products(d, i, j) * scales + biases);
  }
}

// Adds the stage in use to the thread's vectors in slice number `slice` of the block, a constant.
INLINE void add_skip_slice(const Pipeline *p, int slice, Accumulators *d) {
  const SharedTile stage = stage_tile(p->a.ring, p->a.read_offset);
  const int row = first_own_row(), column = group_column() + mma_first_column();
  GPU_UNROLL
  for (int v = 0, j = slice * SLICE_OWN_VECTORS; v < SLICE_OWN_VECTORS; v++, j++) {
    GPU_UNROLL
    for (int i = 0; i < OWN_ROWS; i++) {
      const Vector skip =
          staged_skip(tile_vector(stage, row + own_row_step(i), column + v * VECTOR_STRIDE));
      set_accumulators(d, i, j, get_accumulators(d, i, j) + skip);
    }
  }
}

// Unrolled, NVIDIA's assembler would hold all the slices in registers, and add them at the end.
INLINE void add_staged_skip(Pipeline *p, Accumulators *d) {
  const int slices = divide_up(skip_columns(p->gemm, p->blocks), SLICE_K);
  NO_UNROLL
  for (int slice = 0; slice < slices; slice++) {
    UNROLL
    for (int known = 0; known < GROUP_N / SLICE_K; known++)
      if (slice == known) add_skip_slice(p, known, d);
    advance_slice(&p->a);
    refill_stage(&p->a, p->gemm, p->blocks);
  }
}

INLINE void add_skip(Pipeline *p, int block_row, Accumulators *d) {
  if (STAGED_SKIP) {
    add_staged_skip(p, d);
    return;
  }
  const Gemm *const gemm = p->gemm;
  const int row = first_own_row(), column = group_column() + mma_first_column();
  GPU_UNROLL
  for (int j = 0; j < OWN_VECTORS; j++) {
    GPU_UNROLL
    for (int i = 0; i < OWN_ROWS; i++) {
      // Past the end of C a GPU loads the first vector, which lets all its loads start at once.
      const int m = block_row + row + own_row_step(i);
      const int n = p->blocks.column + column + j * VECTOR_STRIDE;
      const bool inside = m < gemm->m && n < gemm->b.n;
      if (!inside && !TARGET_GPU) continue;
      if (HAS_PARTS && (!has_row(p->part, i) || j * VECTOR_STRIDE >= p->part.columns)) continue;
      const Vector skip =
          load_vector(gemm->skip, inside ? (size_t)m * gemm->b.n + n : 0, gemm->dtype);
      set_accumulators(d, i, j, get_accumulators(d, i, j) + skip);
    }
  }
}

// Multiplies the slice in use by the weights of `count` taps from `first_tap` on. Unrolled, the
// compiler can overlap the loads for each tap with the MMAs of the one before. That takes the
// registers of a persistent team.
INLINE void multiply_taps(Pipeline *p, SharedTile a, int taps, int first_tap, int count, int column,
                          int width, RegisterTile *d) {
  RegisterTile tile = *d;
#pragma GCC unroll(PERSISTENT ? 9 : 1)
  for (int i = 0; i < count; i++) {
    SharedTile shifted = a;
    shifted.offset += p->a.read_offset + tap_shift(taps, first_tap + i) * a.row_stride;
    // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): only interleaved tiles read it
    const unsigned in_halo = taps == 1 ? 0 : i < 3 ? 1 : i >= 6 ? 1 << 7 : 0; // a bit for each rank
    multiply_slice(&p->b, shifted, INTERLEAVED ? in_halo : 0, i, count, column, width, &tile);
  }
  *d = tile;
}

// `width` is a constant, and so is `taps` unless the weights are staged. An iteration takes all the
// taps of a slice, unless the weights are staged: then it takes one, because the team must wait for
// each stage.
INLINE void run_main_loop(Pipeline *p, int block_row, int taps, int width, Accumulators *d) {
  SharedTile a = tile_from_row(stage_tile(p->a.ring, 0), group_uniform(group_row()));
  a.interleaved = INTERLEAVED;
  const int rows = group_uniform(p->gemm->m - block_row - group_row());
  const int columns =
      own_columns(p->part, group_uniform(p->gemm->b.n - p->blocks.column - group_column()));
  const int count = STAGED_WEIGHTS ? 1 : taps;
  MmaSum *const registers = d->passes[0][0].tiles[0][0];
  int left = p->b.slices, tap = 0;
  mma_pin(registers, PASS_ACCUMULATORS);
  NO_UNROLL
  do {
    wait_for_weights(&p->b);
    mma_begin(registers, PASS_ACCUMULATORS);
    for (int n = 0; n < GROUP_N / PASS_COLUMNS; n++) {
      for (int m = 0; m < GROUP_M / PASS_ROWS; m++) {
        if (!has_row(p->part, m * PASS_ROWS)) continue;
        // A register tile past the end of C is left out. A branch would serialise wgmma.
        if (MMA_ASYNC || (m * PASS_ROWS < rows && n * PASS_COLUMNS < columns))
          multiply_taps(p, tile_from_row(a, m * PASS_ROWS), taps, tap, count, n * PASS_COLUMNS,
                        width, &d->passes[m][n]);
      }
    }
    mma_commit();
    mma_wait_for_previous();

    tap = tap + count == taps ? 0 : tap + count;
    if (tap == 0)
      advance_slice(&p->a);
    else if (STAGED_WEIGHTS)
      team_barrier();
    advance_weights(&p->b, count, width);
    if (tap == 0) refill_stage(&p->a, p->gemm, p->blocks);
  } while ((left -= count) > 0);
  mma_wait(registers, PASS_ACCUMULATORS);
}

// Has a copy of the main loop for each width of the instruction tiles, or else for each number of
// taps.
INLINE void multiply_block(Pipeline *p, int block_row, Accumulators *d) {
  const int taps = p->gemm->b.taps;
  mma_pin(d->passes[0][0].tiles[0][0], PASS_ACCUMULATORS); // so all copies use the same registers
#define RUN_IF_WIDTH(WIDTH)                                                                        \
  if (p->blocks.width == (WIDTH))                                                                  \
    run_main_loop(p, block_row, taps, WIDTH, d);                                                   \
  else
  MMA_NARROWS(RUN_IF_WIDTH)
  if (STAGED_WEIGHTS)
    run_main_loop(p, block_row, taps, MMA_N, d);
  else if (taps == 1)
    run_main_loop(p, block_row, 1, MMA_N, d);
  else
    run_main_loop(p, block_row, 9, MMA_N, d);
}

INLINE void compute_block(Pipeline *p, int block_row, GemmEpilogue epilogue, const void *context) {
  Accumulators d;
  clear_accumulators(&d);
  if (BIASES_FIRST) add_biases(p, &d);
  if (SKIP_FIRST && p->gemm->skip) add_skip(p, block_row, &d);
  multiply_block(p, block_row, &d);
  if (MMA_INTEGER)
    dequantise(p, &d);
  else if (!BIASES_FIRST)
    add_biases(p, &d);
  if (!SKIP_FIRST && p->gemm->skip)
    add_skip(p, block_row, &d);
  else if (!SKIP_FIRST) // with no such branch, all the accumulators are copied before the other
    mma_pin(d.passes[0][0].tiles[0][0], PASS_ACCUMULATORS);
  epilogue(context, &d, block_row + first_own_row(),
           p->blocks.column + group_column() + mma_first_column(), p->part);
}

// A kernel that runs one GEMM calls these two around it.
INLINE void open_gemm_barriers(RingBarriers *barriers) {
  if (!STAGED_WEIGHTS) return;
  open_ring_barriers(barriers, STAGE_COPIES);
  team_barrier();
}

INLINE void close_gemm_barriers(RingBarriers *barriers) {
  if (STAGED_WEIGHTS) close_ring_barriers(barriers);
}

// Computes the share of one of `teams` teams, in blocks of `width` columns. All its threads call
// it.
INLINE void pipelined_gemm(const Gemm *gemm, int width, int sequences, int team, int teams,
                           GemmMemory *memory, RingBarriers *barriers, GemmEpilogue epilogue,
                           const void *context) {
  const int across = divide_up(gemm->b.n, gemm->wait ? width : BLOCK_N);
  const int parts = parts_of_block(sequences, gemm->m, across), whole = sequences / parts;
  Pipeline p = {gemm, memory, .part = {.columns = width},
                .b = open_b_pipeline(&memory->b_ring, barriers)};
  if (gemm->b.taps > 1) clear_team_memory(memory->a_ring, RING_VECTORS, gemm->b.zero_point);
  NO_UNROLL
  for (int sequence = team; sequence < sequences; sequence += teams) {
    const int first = HAS_PARTS ? sequence % whole : sequence; // the number of its first block
    BlockSequence blocks = {first / across * BLOCK_M, whole / across * BLOCK_M,
                            first % across * width, width};
    if (HAS_PARTS) p.part = take_part(sequence / whole, parts, across, &blocks);
    if (HAS_PARTS && blocks.column >= gemm->b.n) continue;
    start_pipeline(&p, blocks);
    NO_UNROLL
    for (int row = blocks.first_row; row < gemm->m; row += blocks.row_stride)
      compute_block(&p, row, epilogue, context);
    if (PERSISTENT) ASYNC_COPY_WAIT(0);
  }
  close_b_pipeline(&p.b);
}

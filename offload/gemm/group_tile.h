// The part of a GEMM's result that one group of threads accumulates (CUTLASS's warp tile), built
// from mma.h's instruction tiles. Every kernel multiplies through multiply_step() below.
//
// The file that includes this one has included mma.h, and defined the constants GROUP_M and
// GROUP_N, the tile's size, and SLICE_K, the k that its main loop multiplies between changes of
// tap. Here, and in the GEMMs that are built on this, k counts elements.
#pragma once

#include "offload/gemm/gemm.h"

// That file may also define this, to have wider panels of weights than its register tiles need.
#ifndef LEAST_PANEL_N
#define LEAST_PANEL_N CHANNEL_MULTIPLE
#endif

enum {
  STEP_K = MMA_INTEGER ? INT8_K_MULTIPLE / MMA_PACKING : CHANNEL_MULTIPLE,

  // A register tile is the PASS_M x PASS_N instruction tiles whose accumulators are in registers
  // together. On a GPU that is the whole group tile. A CPU's thread has a much larger one, and
  // makes several passes over it, each with half of its vector registers.
  PASS_M = TARGET_GPU ? GROUP_M / MMA_M : VECTOR_SIZE / 2,
  PASS_N = TARGET_GPU ? GROUP_N / MMA_N : 2,
  PASS_ROWS = PASS_M * MMA_M,
  PASS_COLUMNS = PASS_N * MMA_N,
  MMA_ACCUMULATORS = MMA_M * MMA_N / MMA_THREADS,
  PASS_ACCUMULATORS = PASS_M * PASS_N * MMA_ACCUMULATORS,

  // A thread's accumulators are OWN_ROWS x OWN_VECTORS vectors of MMA_VECTOR columns.
  MMA_OWN_VECTORS = MMA_ACCUMULATORS / MMA_OWN_ROWS / MMA_VECTOR,
  OWN_ROWS = GROUP_M / MMA_M * MMA_OWN_ROWS,
  OWN_VECTORS = GROUP_N / MMA_N * MMA_OWN_VECTORS,
  VECTOR_STRIDE = MMA_N / MMA_OWN_VECTORS, // in columns

  // Packed weights are in panels of PANEL_N columns.
  PANEL_N = +PASS_COLUMNS > +LEAST_PANEL_N ? PASS_COLUMNS : LEAST_PANEL_N,
  STEP_WEIGHTS = STEP_K * PANEL_N,

  // Whether a step's weights are loaded into registers well before they are multiplied.
  PREFETCH_WEIGHTS = MMA_UNITS && !MMA_B_IN_TEAM_MEMORY,
};

typedef struct {
  _Alignas(Vector) MmaSum tiles[PASS_M][PASS_N][MMA_ACCUMULATORS];
} RegisterTile;

typedef struct {
  RegisterTile passes[GROUP_M / PASS_ROWS][GROUP_N / PASS_COLUMNS];
} Accumulators;

// MMA_VECTOR neighbouring columns of one row of the result.
typedef float ResultVector __attribute__((vector_size(MMA_VECTOR * sizeof(float)), may_alias));
typedef MmaSum SumVector __attribute__((vector_size(sizeof(ResultVector)), may_alias));

// A thread's own row number `i` is row mma_first_row() + row_step(i) of the group tile. Its vector
// number `j` starts at column mma_first_column() + j * VECTOR_STRIDE.
INLINE int row_step(unsigned i) {
  return (int)(i / MMA_OWN_ROWS * MMA_M) + mma_row_step((int)(i % MMA_OWN_ROWS));
}

INLINE MmaSum *accumulator(const Accumulators *d, unsigned i, unsigned j, int element) {
  const unsigned m = i / MMA_OWN_ROWS, n = j / MMA_OWN_VECTORS;
  const MmaSum *const tile = d->passes[m / PASS_M][n / PASS_N].tiles[m % PASS_M][n % PASS_N];
  return (MmaSum *)tile +
         mma_d_index((int)(i % MMA_OWN_ROWS), (int)(j % MMA_OWN_VECTORS * MMA_VECTOR) + element);
}

INLINE SumVector get_sums(const Accumulators *d, unsigned i, unsigned j) {
  if (!MMA_UNITS) return *(const SumVector *)accumulator(d, i, j, 0);
  SumVector vector = {0};
  UNROLL
  for (int e = 0; e < MMA_VECTOR; e++) vector[e] = *accumulator(d, i, j, e);
  return vector;
}

// The sums as floats.
INLINE ResultVector get_products(const Accumulators *d, unsigned i, unsigned j) {
  return __builtin_convertvector(get_sums(d, i, j), ResultVector);
}

// These two keep floats in the accumulators. In int8 that is possible once the MMAs are done.
INLINE ResultVector get_accumulators(const Accumulators *d, unsigned i, unsigned j) {
  return (ResultVector)get_sums(d, i, j);
}

INLINE void set_accumulators(Accumulators *d, unsigned i, unsigned j, ResultVector vector) {
  UNROLL
  for (int e = 0; e < MMA_VECTOR; e++) *accumulator(d, i, j, e) = ((SumVector)vector)[e];
}

// Floats become negative zero, since the compiler can leave out an addition to that.
INLINE void clear_accumulators(Accumulators *d) {
  GPU_UNROLL
  for (int i = 0; i < OWN_ROWS * OWN_VECTORS; i++)
    set_accumulators(d, i / OWN_VECTORS, i % OWN_VECTORS, (ResultVector)(-(SumVector){0}));
}

// Where B[k][n] stands in a stretch of one panel, whose instruction tiles are in row-major order.
INLINE int panel_index(unsigned k, unsigned n) {
  return (int)(k / MMA_K * MMA_K * PANEL_N + n / MMA_N * MMA_K * MMA_N) +
         mma_b_index((int)(k % MMA_K), (int)(n % MMA_N));
}

// Where a weight stands in a layer with `layer_k` inputs. The order is [panel][slice][tap], so a
// main loop reads a panel from end to end.
INLINE size_t weight_index(unsigned layer_k, unsigned taps, unsigned tap, unsigned k, unsigned n) {
  const unsigned slices = (layer_k + SLICE_K - 1) / SLICE_K;
  return (size_t)((n / PANEL_N * slices + k / SLICE_K) * taps + tap) * (SLICE_K * PANEL_N) +
         panel_index(k % SLICE_K, n % PANEL_N);
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): each is one term of an expression
#define WIDTH_BIT(WIDTH) 1 << (WIDTH) / CHANNEL_MULTIPLE |
enum { NARROW_WIDTHS = MMA_NARROWS(WIDTH_BIT) 0 }; // as in GemmShape

INLINE int panel_width(int n) { return narrowest_panel(n, PANEL_N, NARROW_WIDTHS); }

// The STEP_K x PASS_COLUMNS weights of one step.
typedef struct {
  MmaB fragments[PREFETCH_WEIGHTS ? STEP_K / MMA_K : 1][PASS_N];
  const MmaElement *first;
  bool in_team_memory;
  int columns; // only so many of the first are loaded and multiplied; a constant
} StepWeights;

// Starts the loads, if the fragments are prefetched.
INLINE StepWeights fetch_weights(const MmaElement *first, bool in_team_memory, int columns) {
  StepWeights b = {.first = first, .in_team_memory = in_team_memory, .columns = columns};
  UNROLL
  for (int i = 0; i < (PREFETCH_WEIGHTS ? STEP_K / MMA_K * PASS_N : 0); i++)
    if (i % PASS_N * MMA_N < columns)
      b.fragments[i / PASS_N][i % PASS_N] =
          mma_load_b(first + panel_index(i / PASS_N * MMA_K, i % PASS_N * MMA_N), in_team_memory);
  return b;
}

// d += a[0 .. PASS_ROWS][first_k .. first_k + STEP_K] * b
// `zero_tiles` is a constant, with a bit for each MMA_M rows of `a` that are known to be zeros.
INLINE void multiply_step(RegisterTile *d, SharedTile a, unsigned first_k, const StepWeights *b,
                          unsigned zero_tiles) {
  const int tiles = divide_up(b->columns, MMA_N), width = b->columns < MMA_N ? b->columns : MMA_N;
  if (!MMA_ASYNC) { // so that the offsets below are constants, which become part of the loads
    a.base += a.offset;
    a.offset = 0;
  }
#pragma GCC unroll 4
  for (unsigned k = 0; k < STEP_K; k += MMA_K) {
    MmaB row[PASS_N];
    UNROLL
    for (int n = 0; n < PASS_N; n++)
      if (n < tiles)
        row[n] = PREFETCH_WEIGHTS
                     ? b->fragments[k / MMA_K][n]
                     : mma_load_b(b->first + mma_narrow_index(panel_index(k, n * MMA_N), width),
                                  b->in_team_memory);
    UNROLL
    for (int m = 0; m < PASS_M; m++) {
      if (zero_tiles >> m & 1) continue;
      const MmaA column = mma_load_a(tile_from_row(a, m * MMA_M), first_k + k);
      UNROLL
      for (int n = 0; n < PASS_N; n++)
        if (n < tiles) mma_narrow(d->tiles[m][n], column, row[n], width);
    }
  }
}

// Converts numbers to floating-point elements. The plain form keeps floats, so it first rounds them
// to `dtype`, to compute as the other targets do. DTYPE_FP32 means no such extra rounding.
INLINE MmaVector to_operand(Vector vector, Dtype dtype) {
  if (!MMA_UNITS && dtype == DTYPE_FP16)
    vector = __builtin_convertvector(__builtin_convertvector(vector, HalfVector), Vector);
  return __builtin_convertvector(vector, MmaVector);
}

// What the fused feed-forward kernel does around its GEMMs: biases and scales, skip connections,
// the activation, the norms and quantising. Included by feed_forward.h.
#pragma once

#include "offload/net/feed_forward_memory.h"

#include "offload/net/activation.h"

// A layer's LAYER_ROWS rows in team memory, from a GEMM's first column on.
typedef struct {
  const float *first;
  int pitch; // a constant
} ColumnNumbers;

INLINE ColumnNumbers branch_numbers(const TeamState *t, int branch) {
  return (ColumnNumbers){t->memory->branches[branch].numbers, BLOCK_N};
}

INLINE ColumnNumbers chunk_numbers(const TeamState *t, int chunk) {
  return (ColumnNumbers){t->memory->hidden_numbers + chunk * NARROW_N, MAX_HIDDEN};
}

// One row's numbers for the thread's vector number `j`.
INLINE Vector numbers_at(ColumnNumbers numbers, int row, int j) {
  return load_vector(numbers.first + row * numbers.pitch, mma_first_column() + j * VECTOR_STRIDE,
                     DTYPE_FP32);
}

// Sets the accumulators of `columns` columns, a constant, as pipelined.h does before its GEMM.
INLINE void start_sums(ColumnNumbers numbers, int columns, Accumulators *d) {
  GPU_UNROLL
  for (int item = 0; item < OWN_ROWS * columns / VECTOR_STRIDE; item++) {
    const int j = item / OWN_ROWS;
    set_accumulators(d, item % OWN_ROWS, j,
                     BIASES_FIRST ? numbers_at(numbers, BIASES, j) : (Vector)(-(SumVector){0}));
  }
}

// The thread's vector number `j` in its own row number `i`, with the biases, after the GEMM.
INLINE Vector layer_result(ColumnNumbers numbers, const Accumulators *d, int i, int j) {
  if (MMA_INTEGER)
    return get_products(d, i, j) * numbers_at(numbers, SCALES, j) + numbers_at(numbers, BIASES, j);
  if (BIASES_FIRST) return get_accumulators(d, i, j);
  return get_accumulators(d, i, j) + numbers_at(numbers, BIASES, j);
}

// In int8, the numbers that round to the bytes of the thread's vector number `j`.
INLINE Vector scale_for_bytes(ColumnNumbers numbers, int j, Vector vector) {
  return vector * numbers_at(numbers, MULTIPLIERS, j) + numbers_at(numbers, ZERO_POINTS, j);
}

// The thread's vector number `j` as the next layer reads it.
INLINE Operands to_operands(ColumnNumbers numbers, int j, Vector vector) {
#if MMA_INTEGER
  typedef uint8_t Bytes __attribute__((vector_size(VECTOR_SIZE)));
  const Vector scaled = scale_for_bytes(numbers, j, vector);
  Bytes bytes;
  round_to_bytes((const float *)&scaled, VECTOR_SIZE, &bytes);
  return __builtin_convertvector(bytes, Operands);
#else
  (void)numbers, (void)j;
  return to_operand(vector, DTYPE_FP16);
#endif
}

// The thread's first vector in its own row number `i` of x, or in the last row if that is past it.
INLINE Half *body_vectors(const TeamState *t, int block_row, int i) {
  const int row = block_row + own_row(i), last = t->f.rows - 1;
  return (Half *)t->f.body + (size_t)(row < last ? row : last) * BLOCK_N + mma_first_column();
}

// The thread's share of a branch's skip connection. In fp16 it is added before the GEMM. In int8 it
// waits in registers until the sums have become floats.
typedef struct {
  HalfVector vectors[OWN_ROWS][OWN_VECTORS];
} Skip;

INLINE void load_skip(const TeamState *t, int block_row, Skip *skip) {
  GPU_UNROLL
  for (int i = 0; i < OWN_ROWS; i++) {
    const Half *const from = body_vectors(t, block_row, i);
    GPU_UNROLL
    for (int j = 0; j < OWN_VECTORS; j++)
      skip->vectors[i][j] = *(const HalfVector *)(from + j * VECTOR_STRIDE);
  }
}

INLINE void prefetch_skip(const TeamState *t, int block_row) {
  enum { LINE_NUMBERS = 128 / sizeof(Half) };
  const Half *const first = (const Half *)t->f.body + (size_t)block_row * BLOCK_N;
  GPU_UNROLL
  for (int i = 0; i < BLOCK_M * BLOCK_N; i += TEAM_THREADS * LINE_NUMBERS) {
    const int at = i + (int)reread_team_thread() * LINE_NUMBERS;
    if (block_row + at / BLOCK_N < t->f.rows) prefetch_line(first + at);
  }
}

INLINE Vector skip_vector(const Skip *skip, int i, int j) {
  return __builtin_convertvector(skip->vectors[i][j], Vector);
}

// Sets the accumulators of one of the two branches. In fp16 the second has its skip connection in
// team memory.
INLINE void start_branch(const TeamState *t, int branch, const Skip *skip, Accumulators *d) {
  start_sums(branch_numbers(t, branch), BLOCK_N, d);
  GPU_UNROLL
  for (int item = 0; item < (MMA_INTEGER ? 0 : OWN_ROWS * OWN_VECTORS); item++) {
    const int i = item % OWN_ROWS, j = item / OWN_ROWS;
    const Operands *const x =
        own_operands(t->memory->body, j / SLICE_RESULTS, i, j % SLICE_RESULTS);
    set_accumulators(d, i, j,
                     get_accumulators(d, i, j) + (branch == 0
                                                      ? skip_vector(skip, i, j)
                                                      : __builtin_convertvector(*x, Vector)));
  }
  mma_pin(d->passes[0][0].tiles[0][0], PASS_ACCUMULATORS);
}

// Two of the thread's own rows, from number `first` on. Taken together, they share their loads of
// the parameters.
typedef struct {
  int first;
  Vector vectors[2][OWN_VECTORS];
} RowPair;

// Writes them to x in device memory, and if `quantised` also as the next encoder's bytes.
INLINE void store_body(const TeamState *t, int block_row, const RowPair *rows, bool quantised) {
  if (block_row + group_row() >= t->f.rows) return; // a group's rows are in one board
  const size_t start = (size_t)(block_row + own_row(0)) * BLOCK_N + mma_first_column();
  UNROLL
  for (int item = 0; item < 2 * OWN_VECTORS; item++) {
    const int r = item % 2, j = item / 2;
    store_vector((Half *)t->f.body + start, row_step(rows->first + r) * BLOCK_N + j * VECTOR_STRIDE,
                 DTYPE_FP16, rows->vectors[r][j]);
  }
  if (!quantised) return;
  UNROLL
  for (int j = 0; j < OWN_VECTORS; j++) {
    const Vector scaled[] = {scale_for_bytes(branch_numbers(t, 1), j, rows->vectors[0][j]),
                             scale_for_bytes(branch_numbers(t, 1), j, rows->vectors[1][j])};
    UNROLL
    for (int r = 0; r < 2; r++)
      store_bytes(t->f.bytes + start + (row_step(rows->first + r) * BLOCK_N + j * VECTOR_STRIDE),
                  scaled[r]);
  }
}

// A branch's epilogue. The first leaves its result in team memory, for the hidden layer.
// Only int8 reads `skip`.
INLINE void finish_branch(const TeamState *t, int branch, int block_row, const Accumulators *d,
                          const Skip *skip) {
  const PackedNorm norm = {t->memory->branches[branch].norm, BLOCK_N, BLOCK_N,
                           t->f.epsilons[branch]};
  GPU_UNROLL
  for (int i = 0; i < OWN_ROWS; i += 2) {
    RowPair rows;
    rows.first = i;
    UNROLL
    for (int item = 0; item < 2 * OWN_VECTORS; item++) {
      const int r = item % 2, j = item / 2;
      rows.vectors[r][j] = layer_result(branch_numbers(t, branch), d, i + r, j);
      if (MMA_INTEGER) rows.vectors[r][j] += skip_vector(skip, i + r, j);
    }
    const RowShare shares[] = {block_row_share(rows.vectors[0], mma_first_column(), true),
                               block_row_share(rows.vectors[1], mma_first_column(), true)};
    layer_norm(norm, shares, 2, (Quantiser){0});
    if (MMA_INTEGER || branch == 1)
      store_body(t, block_row, &rows, MMA_INTEGER && branch == 1 && t->f.bytes);
    UNROLL
    for (int j = 0; j < (branch == 0 ? OWN_VECTORS : 0); j++) {
      const Operands both[] = {to_operands(branch_numbers(t, 0), j, rows.vectors[0][j]),
                               to_operands(branch_numbers(t, 0), j, rows.vectors[1][j])};
      UNROLL
      for (int r = 0; r < 2; r++)
        *own_operands(t->memory->body, j / SLICE_RESULTS, i + r, j % SLICE_RESULTS) = both[r];
    }
  }
}

// Activates slice number `slice` of a chunk, a constant, into the ring. It takes SLICE_K channels
// at a time, for which there are registers.
INLINE void store_hidden(TeamState *t, int chunk, int slice, const Accumulators *hidden) {
  enum { COUNT = OWN_ROWS * SLICE_OWN_VECTORS };
  const ColumnNumbers numbers = chunk_numbers(t, chunk);
  UNROLL
  for (int first = slice * SLICE_RESULTS; first < (slice + 1) * SLICE_RESULTS;
       first += SLICE_OWN_VECTORS) {
    Vector vectors[COUNT];
    GPU_UNROLL
    for (int item = 0; item < COUNT; item++)
      vectors[item] = layer_result(numbers, hidden, item % OWN_ROWS, first + item / OWN_ROWS);
    activate_all((float *)vectors, COUNT * VECTOR_SIZE, t->f.activation);
    Operands operands[COUNT]; // all are made first, or each store would load the quantiser again
    GPU_UNROLL
    for (int item = 0; item < COUNT; item++)
      operands[item] = to_operands(numbers, first + item / OWN_ROWS, vectors[item]);
    GPU_UNROLL
    for (int item = 0; item < COUNT; item++)
      *own_operands(t->memory->hidden, t->written, item % OWN_ROWS,
                    (first + item / OWN_ROWS) % SLICE_RESULTS) = operands[item];
  }
  t->written = next_modulo(t->written, HIDDEN_SLICES);
}

// The last three layers of an encoder in one kernel:
//
//   x = norm(x + projection(attention))        x = norm(x + output(activation(hidden(x))))
//
// A block has whole rows, so the encoder must be exactly one block wide. The hidden layer is
// computed a chunk of NARROW_N channels at a time, and each chunk is multiplied by its rows of the
// output layer's weights. Only attention's output and x are read from device memory, and only x is
// written. The result has the same bits as from three launches of layer.h.
//
// In int8 team memory has x only as bytes. So the first branch also writes it to device memory,
// from where the second takes its skip connection.
//
// Each dtype has a file that defines KERNEL and MMA_DTYPE_BITS, and includes this one.
#pragma once

#include "offload/gemm/back_to_back.h"

#include "offload/net/activation.h"
#include "offload/net/block_norm.h"
#include "offload/net/instances.h"

enum {
  BODY_SLICES = BLOCK_N / SLICE_CHANNELS,
  CHUNK_SLICES = NARROW_N / SLICE_CHANNELS,

  // The stages of the hidden layer's weights for one chunk, and those of both layers.
  HIDDEN_STAGES = BODY_SLICES / STAGE_PARTS,
  CHUNK_STAGES = HIDDEN_STAGES + CHUNK_SLICES,

  // A chunk is stored while the one before it is multiplied, in a ring with one slice to spare.
  HIDDEN_SLICES = CHUNK_SLICES + 1,
  MAX_HIDDEN = STAGED_WEIGHTS ? MAX_FUSED_HIDDEN : BLOCK_N,
};

// The rows that have a number for each of a layer's outputs. All but the biases are for int8 alone,
// and the last two are those of the quantiser that follows the layer.
enum { BIASES, SCALES, MULTIPLIERS, ZERO_POINTS, LAYER_ROWS = MMA_INTEGER ? ZERO_POINTS + 1 : 1 };

// What follows the projection's GEMM, or the output layer's.
typedef struct {
  _Alignas(Vector) float rows[LAYER_ROWS * BLOCK_N];
  float norm[UNGATED_ROWS * BLOCK_N];
} BranchParameters;

// Lives in team memory.
typedef struct {
  ResidentSlice body[BODY_SLICES]; // attention's output, and then x
  ResidentSlice hidden[HIDDEN_SLICES];
  BranchParameters branches[2];
  _Alignas(Vector) float hidden_rows[LAYER_ROWS * MAX_HIDDEN];
  const MmaElement *sources[BODY_SLICES + MAX_HIDDEN / NARROW_N * CHUNK_STAGES][STAGE_PARTS];
} FeedForwardMemory;

// One team's state.
typedef struct {
  FusedFeedForward f;
  FeedForwardMemory *memory;
  WeightStream weights;
  int written, read; // the slices of the hidden layer's ring that are next
} TeamState;

INLINE int chunk_count(const FusedFeedForward *f) { return (int)((unsigned)f->hidden / NARROW_N); }

// The weights in one part of a block's stage. Their order is the projection, the first chunk's
// hidden layer, and then the hidden layer of each next chunk before the output layer of this one.
INLINE const MmaElement *stage_source(const FusedFeedForward *f, int stage, int part) {
  if (stage < BODY_SLICES) return slice_weights(f->weights[0], BLOCK_N, stage, part * NARROW_N);
  const int shifted =
      stage - BODY_SLICES + (stage < BODY_SLICES + HIDDEN_STAGES ? 0 : CHUNK_SLICES);
  const int chunk = shifted / CHUNK_STAGES, step = shifted % CHUNK_STAGES;
  if (step < HIDDEN_STAGES && chunk < chunk_count(f))
    return slice_weights(f->weights[1], BLOCK_N, step * STAGE_PARTS + part, chunk * NARROW_N);
  const int slice = chunk < chunk_count(f) ? step - HIDDEN_STAGES : step;
  return slice_weights(f->weights[2], f->hidden, (chunk - 1) * CHUNK_SLICES + slice,
                       part * NARROW_N);
}

// Starts the copies of attention's output for a block. Past the last row they are zeros.
INLINE void fetch_attention(const TeamState *t, int block_row) {
  const unsigned thread = reread_team_thread();
  const Dtype dtype = MMA_INTEGER ? DTYPE_INT8 : DTYPE_FP16;
  GPU_UNROLL
  for (unsigned i = 0; i < OWN_COPIES; i++) {
    const unsigned item = thread + i * TEAM_THREADS;
    const int row = copy_row(item), k = copy_channel(item);
    const char *const from =
        (const char *)t->f.attention +
        ((size_t)(block_row + row) * t->f.pitch + k * MMA_PACKING) * dtype_size(dtype);
    const bool valid = block_row + row < t->f.rows;
    MmaVector *const to = tile_vector(slice_tile(t->memory->body, 0), row, k);
    UNROLL
    for (int slice = 0; slice < BODY_SLICES; slice++)
      copy_operand(to + slice * BLOCK_M * SLICE_VECTORS,
                   from + slice * SLICE_K * element_bytes(dtype), dtype, valid);
  }
  ASYNC_COPY_COMMIT();
}

// A layer's rows in team memory, from the column of a GEMM's first on.
typedef struct {
  const float *first;
  int pitch; // a constant
} LayerRows;

INLINE LayerRows branch_rows(const TeamState *t, int branch) {
  return (LayerRows){t->memory->branches[branch].rows, BLOCK_N};
}

INLINE LayerRows chunk_rows(const TeamState *t, int chunk) {
  return (LayerRows){t->memory->hidden_rows + chunk * NARROW_N, MAX_HIDDEN};
}

// One row's numbers for the thread's vector number `j`.
INLINE Vector row_numbers(LayerRows rows, int row, int j) {
  return load_vector(rows.first + row * rows.pitch, mma_first_column() + j * VECTOR_STRIDE,
                     DTYPE_FP32);
}

// Sets the accumulators of `columns` columns, a constant, as pipelined.h does before its GEMM.
INLINE void start_sums(LayerRows rows, int columns, Accumulators *d) {
  GPU_UNROLL
  for (int item = 0; item < OWN_ROWS * columns / VECTOR_STRIDE; item++) {
    const int j = item / OWN_ROWS;
    set_accumulators(d, item % OWN_ROWS, j,
                     BIASES_FIRST ? row_numbers(rows, BIASES, j) : (Vector)(-(SumVector){0}));
  }
}

// The thread's vector number `j` in its own row number `i`, with the biases, after the GEMM.
INLINE Vector layer_result(LayerRows rows, const Accumulators *d, int i, int j) {
  if (MMA_INTEGER)
    return get_products(d, i, j) * row_numbers(rows, SCALES, j) + row_numbers(rows, BIASES, j);
  return BIASES_FIRST ? get_accumulators(d, i, j)
                      : get_accumulators(d, i, j) + row_numbers(rows, BIASES, j);
}

// In int8, the numbers that round to the bytes of the thread's vector number `j`.
INLINE Vector scale_for_bytes(LayerRows rows, int j, Vector vector) {
  return vector * row_numbers(rows, MULTIPLIERS, j) + row_numbers(rows, ZERO_POINTS, j);
}

// Makes the thread's vector number `j`, in its own row number `i`, part of the next layer's A.
INLINE void store_operands(const ResidentSlice *slices, int slice, LayerRows rows, int i, int j,
                           Vector vector) {
  typedef uint8_t Bytes __attribute__((vector_size(VECTOR_SIZE)));
  Operands *const to = own_operands(slices, slice, i, j % SLICE_RESULTS);
  if (MMA_INTEGER) {
    const Vector scaled = scale_for_bytes(rows, j, vector);
    Bytes bytes;
    round_to_bytes((const float *)&scaled, VECTOR_SIZE, &bytes);
    *to = __builtin_convertvector(bytes, Operands);
  } else {
    *(MmaVector *)to = to_operand(vector, DTYPE_FP16);
  }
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
  start_sums(branch_rows(t, branch), BLOCK_N, d);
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

// Passes on a vector of a branch's result: to the hidden layer, to device memory, or both.
INLINE void store_branch(const TeamState *t, int branch, int block_row, int i, int j,
                         Vector vector) {
  const LayerRows rows = branch_rows(t, branch);
  if (branch == 0) store_operands(t->memory->body, j / SLICE_RESULTS, rows, i, j, vector);
  const size_t first = (size_t)(block_row + own_row(0)) * BLOCK_N + mma_first_column();
  const int offset = row_step(i) * BLOCK_N + j * VECTOR_STRIDE;
  const bool inside = block_row + group_row() < t->f.rows; // a group's rows are in one board
  const Vector scaled = MMA_INTEGER && branch == 1 ? scale_for_bytes(rows, j, vector) : vector;
  if ((MMA_INTEGER || branch == 1) && inside)
    store_vector((Half *)t->f.body + first, offset, DTYPE_FP16, vector);
  if (MMA_INTEGER && branch == 1 && inside && t->f.bytes)
    store_bytes(t->f.bytes + first + offset, scaled);
}

// A branch's epilogue. It takes rows in pairs, which share their loads of the parameters.
INLINE void finish_branch(const TeamState *t, int branch, int block_row, const Accumulators *d,
                          const Skip *skip) {
  const PackedNorm norm = {t->memory->branches[branch].norm, BLOCK_N, BLOCK_N,
                           t->f.epsilons[branch]};
  GPU_UNROLL
  for (int i = 0; i < OWN_ROWS; i += 2) {
    Vector rows[2][OWN_VECTORS];
    UNROLL
    for (int item = 0; item < 2 * OWN_VECTORS; item++) {
      const int r = item % 2, j = item / 2;
      rows[r][j] = layer_result(branch_rows(t, branch), d, i + r, j);
      if (MMA_INTEGER) rows[r][j] += skip_vector(skip, i + r, j);
    }
    const RowShare shares[] = {block_row_share(rows[0], mma_first_column(), true),
                               block_row_share(rows[1], mma_first_column(), true)};
    float means[2], scales[2];
    measure_rows(norm, shares, 2, means, scales);
    UNROLL
    for (int j = 0; j < OWN_VECTORS; j++) {
      normalise_vectors(norm, shares, 2, j, means, scales, (Quantiser){0});
      UNROLL
      for (int r = 0; r < 2; r++) store_branch(t, branch, block_row, i + r, j, rows[r][j]);
    }
  }
}

// Leaves the first branch's x in team memory.
INLINE void project(TeamState *t, int block_row, Accumulators *d) {
  const ResidentSlice *const body = t->memory->body;
  Skip skip;
  load_skip(t, block_row, &skip);
  ASYNC_COPY_WAIT(0);
  async_team_barrier();
  start_branch(t, 0, &skip, d);
  NO_UNROLL
  for (int slice = 0; slice < BODY_SLICES; slice++)
    multiply_stage(&t->weights, slice_tile(body, slice), BLOCK_N, d);
  mma_wait(d->passes[0][0].tiles[0][0], PASS_ACCUMULATORS);
  team_barrier();
  finish_branch(t, 0, block_row, d, &skip);
  async_team_barrier();
}

enum { CHUNK_ACCUMULATORS = PASS_ACCUMULATORS / STAGE_PARTS };

// Starts the hidden layer's GEMM for a chunk.
INLINE void multiply_hidden(TeamState *t, int chunk, Accumulators *hidden) {
  start_sums(chunk_rows(t, chunk), NARROW_N, hidden);
  UNROLL
  for (int slice = 0; slice < BODY_SLICES; slice += STAGE_PARTS)
    multiply_stage(&t->weights, slice_tile(t->memory->body, slice), NARROW_N, hidden);
}

// Activates slice number `slice` of a chunk, a constant, into the ring. It takes SLICE_K channels
// at a time, for which there are registers.
INLINE void store_hidden(TeamState *t, int chunk, int slice, const Accumulators *hidden) {
  const LayerRows rows = chunk_rows(t, chunk);
  UNROLL
  for (int first = slice * SLICE_RESULTS; first < (slice + 1) * SLICE_RESULTS;
       first += SLICE_OWN_VECTORS) {
    Vector vectors[OWN_ROWS * SLICE_OWN_VECTORS];
    GPU_UNROLL
    for (int item = 0; item < OWN_ROWS * SLICE_OWN_VECTORS; item++)
      vectors[item] = layer_result(rows, hidden, item % OWN_ROWS, first + item / OWN_ROWS);
    activate_all((float *)vectors, sizeof vectors / (sizeof(float)), t->f.activation);
    GPU_UNROLL
    for (int item = 0; item < OWN_ROWS * SLICE_OWN_VECTORS; item++)
      store_operands(t->memory->hidden, t->written, rows, item % OWN_ROWS, first + item / OWN_ROWS,
                     vectors[item]);
  }
  t->written = next_modulo(t->written, HIDDEN_SLICES);
}

// Starts the output layer's GEMM for the next slice in the ring.
INLINE void multiply_output(TeamState *t, Accumulators *d) {
  multiply_stage(&t->weights, slice_tile(t->memory->hidden, t->read), BLOCK_N, d);
  t->read = next_modulo(t->read, HIDDEN_SLICES);
}

// Each chunk but the first is activated while the matrix units multiply the one before it.
INLINE void feed_forward_block(TeamState *t, int block_row, int next_row) {
  Accumulators d, hidden;
  project(t, block_row, &d);
  multiply_hidden(t, 0, &hidden);
  mma_wait(hidden.passes[0][0].tiles[0][0], CHUNK_ACCUMULATORS);
  UNROLL
  for (int slice = 0; slice < CHUNK_SLICES; slice++) store_hidden(t, 0, slice, &hidden);
  start_branch(t, 1, NULL, &d);
  prefetch_skip(t, next_row);
  NO_UNROLL
  for (int chunk = 1; chunk < chunk_count(&t->f); chunk++) {
    multiply_hidden(t, chunk, &hidden);
    UNROLL
    for (int slice = 0; slice < CHUNK_SLICES; slice++) {
      multiply_output(t, &d);
      mma_pin(hidden.passes[0][0].tiles[0][0], CHUNK_ACCUMULATORS);
      store_hidden(t, chunk, slice, &hidden);
    }
  }
  async_team_barrier();
  Skip skip;
  if (MMA_INTEGER) load_skip(t, block_row, &skip);
  if (next_row < t->f.rows) fetch_attention(t, next_row);
  UNROLL
  for (int slice = 0; slice < CHUNK_SLICES; slice++) multiply_output(t, &d);
  mma_wait(d.passes[0][0].tiles[0][0], PASS_ACCUMULATORS);
  finish_branch(t, 1, block_row, &d, &skip);
}

INLINE void copy_floats(float *to, const float *from, int count) {
  NO_UNROLL
  for (int i = 4 * (int)reread_team_thread(); i < count; i += 4 * TEAM_THREADS)
    async_copy(to + i, from + i, true);
}

// The rows of layer number `layer`, which has `n` outputs.
INLINE void copy_rows(const FusedFeedForward *f, int layer, int n, float *to, int pitch) {
  UNROLL
  for (int row = 0; row < LAYER_ROWS; row++) {
    const float *const two = row < MULTIPLIERS ? f->biases[layer] : f->quantisers[layer];
    if (row < MULTIPLIERS || two) copy_floats(to + row * pitch, two + row % 2 * n, n);
  }
}

// Starts to copy the layers' rows and the norms' parameters to team memory, and lists the weights'
// stages there.
INLINE void stage_parameters(const FusedFeedForward *f, int stages, FeedForwardMemory *memory) {
  UNROLL
  for (int branch = 0; branch < 2; branch++) {
    copy_rows(f, 2 * branch, BLOCK_N, memory->branches[branch].rows, BLOCK_N);
    copy_floats(memory->branches[branch].norm, f->norms[branch], UNGATED_ROWS * BLOCK_N);
  }
  copy_rows(f, 1, f->hidden, memory->hidden_rows, MAX_HIDDEN);
  for (int i = team_thread(); i < stages * STAGE_PARTS; i += TEAM_THREADS)
    memory->sources[i / STAGE_PARTS][i % STAGE_PARTS] =
        stage_source(f, i / STAGE_PARTS, i % STAGE_PARTS);
}

INLINE void feed_forward_blocks(TeamState *t, WeightRing *ring, int team, int teams) {
  const int stages = BODY_SLICES + chunk_count(&t->f) * CHUNK_STAGES;
  const int first = team * BLOCK_M, stride = teams * BLOCK_M;
  stage_parameters(&t->f, stages, t->memory);
  fetch_attention(t, first);
  t->weights =
      open_weight_stream(ring, t->memory->sources[0], stages, divide_up(t->f.rows - first, stride));
  NO_UNROLL
  for (int row = first; row < t->f.rows; row += stride) feed_forward_block(t, row, row + stride);
  close_ring_barriers(&ring->barriers);
}

void KERNEL(fused_feed_forward)(const Device *device, GemmShape shape, const FusedFeedForward *f) {
  const void *const attention = f->attention;
  void *const body = f->body;
  const void *const w_0 = f->weights[0], *const w_1 = f->weights[1], *const w_2 = f->weights[2];
  const float *const b_0 = f->biases[0], *const b_1 = f->biases[1], *const b_2 = f->biases[2];
  const float *const norm_0 = f->norms[0], *const norm_1 = f->norms[1];
  const float *const q_0 = f->quantisers[0], *const q_1 = f->quantisers[1],
                     *const q_2 = f->quantisers[2];
  uint8_t *const bytes = f->bytes;
  const float epsilon_0 = f->epsilons[0], epsilon_1 = f->epsilons[1];
  const int rows = f->rows, pitch = f->pitch, hidden = f->hidden;
  const Activation activation = f->activation;
  const int teams = device_teams(
      device, count_sequences(divide_up(rows, shape.block_m), 1, gemm_teams(device, shape)));
#pragma omp target teams distribute LAUNCH(device, teams, 1) is_device_ptr(                        \
        attention, body, w_0, w_1, w_2, b_0, b_1, b_2, norm_0, norm_1, q_0, q_1, q_2, bytes)
  for (int team = 0; team < teams; team++) {
    TEAM_VARIABLE(FeedForwardMemory, memory)
    TEAM_VARIABLE(WeightRing, ring) // apart, so that its address stays in a uniform register
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      TeamState t = {{attention,
                      body,
                      rows,
                      pitch,
                      hidden,
                      activation,
                      {w_0, w_1, w_2},
                      {b_0, b_1, b_2},
                      {norm_0, norm_1},
                      {epsilon_0, epsilon_1},
                      {q_0, q_1, q_2},
                      bytes},
                     &memory};
      if (STAGED_WEIGHTS) feed_forward_blocks(&t, &ring, team, teams);
    }
  }
}

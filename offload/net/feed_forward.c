// The last three layers of an encoder in one kernel, in fp16:
//
//   x = norm(x + projection(attention))        x = norm(x + output(activation(hidden(x))))
//
// A block has whole rows, so the encoder must be exactly one block wide. The hidden layer is
// computed a chunk of NARROW_N channels at a time, and each chunk is multiplied by its rows of the
// output layer's weights. Only attention's output and x are read from device memory, and only x is
// written. The result has the same bits as from three launches of layer.h.
#define MMA_DTYPE_BITS 16
#include "offload/gemm/back_to_back.h"

#include "offload/net/activation.h"
#include "offload/net/block_norm.h"

enum {
  BODY_SLICES = BLOCK_N / SLICE_K,
  CHUNK_SLICES = NARROW_N / SLICE_K,

  // The stages of the hidden layer's weights for one chunk, and those of both layers.
  HIDDEN_STAGES = BODY_SLICES / STAGE_PARTS,
  CHUNK_STAGES = HIDDEN_STAGES + CHUNK_SLICES,

  // A chunk is stored while the one before it is multiplied, in a ring with one slice to spare.
  HIDDEN_SLICES = CHUNK_SLICES + 1,
  MAX_HIDDEN = STAGED_WEIGHTS ? MAX_FUSED_HIDDEN : 0,
};

// What follows the projection's GEMM, or the output layer's.
typedef struct {
  _Alignas(Vector) float biases[BLOCK_N];
  float norm[UNGATED_ROWS * BLOCK_N];
} BranchParameters;

// Lives in team memory.
typedef struct {
  ResidentSlice body[BODY_SLICES]; // attention's output, and then x
  ResidentSlice hidden[HIDDEN_SLICES];
  BranchParameters branches[2];
  _Alignas(Vector) float hidden_biases[MAX_HIDDEN + 1];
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
  GPU_UNROLL
  for (unsigned i = 0; i < OWN_COPIES; i++) {
    const unsigned item = thread + i * TEAM_THREADS;
    const int row = copy_row(item), k = copy_channel(item);
    const Half *const from =
        (const Half *)t->f.attention + (size_t)(block_row + row) * t->f.pitch + k;
    const bool valid = block_row + row < t->f.rows;
    MmaVector *const to = tile_vector(slice_tile(t->memory->body, 0), row, k);
    UNROLL
    for (int slice = 0; slice < BODY_SLICES; slice++)
      copy_operand(to + slice * BLOCK_M * SLICE_VECTORS, from + slice * SLICE_K, valid);
  }
  ASYNC_COPY_COMMIT();
}

INLINE int own_row(int i) { return group_row() + mma_first_row() + row_step(i); }

// The biases of the thread's vector number `j`, at the point where pipelined.h adds them: before
// the GEMM, or after it. At the other they are negative zeros, which change no sum.
INLINE Vector biases_at(bool before, const float *biases, int j) {
  if (before != BIASES_FIRST) return -(Vector){0};
  return load_vector(biases, mma_first_column() + j * VECTOR_STRIDE, DTYPE_FP32);
}

// The thread's vector number `j` of slice number `slice`, in its own row number `i`. In a swizzled
// tile its rows are whole ranks apart, and so permuted alike.
INLINE MmaVector *own_vector(const ResidentSlice *slices, int slice, int i, int j) {
  const SharedTile tile = slice_tile(slices, 0);
  return tile_vector(tile, own_row(0), mma_first_column() + j * VECTOR_STRIDE) +
         row_step(i) * SLICE_VECTORS + slice * BLOCK_M * SLICE_VECTORS;
}

// The thread's share of its own row number `i`, after the norm of one of the two branches.
INLINE void normalised_row(const TeamState *t, int branch, const Accumulators *d, int i,
                           Vector *row) {
  const BranchParameters *const parameters = &t->memory->branches[branch];
  UNROLL
  for (int j = 0; j < OWN_VECTORS; j++)
    row[j] = get_accumulators(d, i, j) + biases_at(false, parameters->biases, j);
  normalise_row((PackedNorm){parameters->norm, BLOCK_N, BLOCK_N, t->f.epsilons[branch]}, row,
                mma_first_column(), true);
}

// The thread's first vector in its own row number `i` of x, or in the last row if that is past it.
INLINE Half *body_vectors(const TeamState *t, int block_row, int i) {
  const int row = block_row + own_row(i), last = t->f.rows - 1;
  return (Half *)t->f.body + (size_t)(row < last ? row : last) * BLOCK_N + mma_first_column();
}

// Leaves the first branch's x in team memory.
INLINE void project(TeamState *t, int block_row, Accumulators *d) {
  FeedForwardMemory *const memory = t->memory;
  GPU_UNROLL
  for (int i = 0; i < OWN_ROWS; i++) {
    const Half *const skip = body_vectors(t, block_row, i);
    GPU_UNROLL
    for (int j = 0; j < OWN_VECTORS; j++)
      set_accumulators(d, i, j, load_vector(skip, j * VECTOR_STRIDE, DTYPE_FP16));
  }
  ASYNC_COPY_WAIT(0);
  async_team_barrier();
  GPU_UNROLL
  for (int item = 0; item < OWN_ROWS * OWN_VECTORS; item++) {
    const int i = item % OWN_ROWS, j = item / OWN_ROWS;
    set_accumulators(d, i, j,
                     get_accumulators(d, i, j) + biases_at(true, memory->branches[0].biases, j));
  }
  mma_pin(d->passes[0][0].tiles[0][0], PASS_ACCUMULATORS);
  NO_UNROLL
  for (int slice = 0; slice < BODY_SLICES; slice++)
    multiply_stage(&t->weights, slice_tile(memory->body, slice), BLOCK_N, d);
  mma_wait(d->passes[0][0].tiles[0][0], PASS_ACCUMULATORS);
  team_barrier();
  GPU_UNROLL
  for (int i = 0; i < OWN_ROWS; i++) {
    Vector row[OWN_VECTORS];
    normalised_row(t, 0, d, i, row);
    UNROLL
    for (int j = 0; j < OWN_VECTORS; j++)
      *own_vector(memory->body, j / SLICE_OWN_VECTORS, i, j % SLICE_OWN_VECTORS) =
          to_operand(row[j], DTYPE_FP16);
    warp_barrier(); // or the compiler keeps the norm's parameters in registers for the next row
  }
  async_team_barrier();
}

enum { CHUNK_ACCUMULATORS = PASS_ACCUMULATORS / STAGE_PARTS };

// Starts the hidden layer's GEMM for a chunk.
INLINE void multiply_hidden(TeamState *t, int chunk, Accumulators *hidden) {
  const float *const biases = t->memory->hidden_biases + chunk * NARROW_N;
  GPU_UNROLL
  for (int item = 0; item < OWN_ROWS * OWN_VECTORS / STAGE_PARTS; item++)
    set_accumulators(hidden, item % OWN_ROWS, item / OWN_ROWS,
                     biases_at(true, biases, item / OWN_ROWS));
  UNROLL
  for (int slice = 0; slice < BODY_SLICES; slice += STAGE_PARTS)
    multiply_stage(&t->weights, slice_tile(t->memory->body, slice), NARROW_N, hidden);
}

// Activates slice number `slice` of a chunk, a constant, into the ring.
INLINE void store_hidden(TeamState *t, int chunk, int slice, const Accumulators *hidden) {
  const float *const biases = t->memory->hidden_biases + chunk * NARROW_N;
  Vector vectors[OWN_ROWS * SLICE_OWN_VECTORS];
  GPU_UNROLL
  for (int item = 0; item < OWN_ROWS * SLICE_OWN_VECTORS; item++) {
    const int j = slice * SLICE_OWN_VECTORS + item / OWN_ROWS;
    vectors[item] = get_accumulators(hidden, item % OWN_ROWS, j) + biases_at(false, biases, j);
  }
  activate_all((float *)vectors, sizeof vectors / (sizeof(float)), t->f.activation);
  GPU_UNROLL
  for (int item = 0; item < OWN_ROWS * SLICE_OWN_VECTORS; item++)
    *own_vector(t->memory->hidden, t->written, item % OWN_ROWS, item / OWN_ROWS) =
        to_operand(vectors[item], DTYPE_FP16);
  t->written = next_modulo(t->written, HIDDEN_SLICES);
}

// Sets the output layer's accumulators to its skip connection, which is still in team memory.
INLINE void start_output(const TeamState *t, Accumulators *d) {
  GPU_UNROLL
  for (int item = 0; item < OWN_ROWS * OWN_VECTORS; item++) {
    const int i = item % OWN_ROWS, j = item / OWN_ROWS;
    const MmaVector skip =
        *own_vector(t->memory->body, j / SLICE_OWN_VECTORS, i, j % SLICE_OWN_VECTORS);
    set_accumulators(d, i, j,
                     biases_at(true, t->memory->branches[1].biases, j) +
                         __builtin_convertvector(skip, Vector));
  }
  mma_pin(d->passes[0][0].tiles[0][0], PASS_ACCUMULATORS);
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
  start_output(t, &d);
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
  if (next_row < t->f.rows) fetch_attention(t, next_row);
  UNROLL
  for (int slice = 0; slice < CHUNK_SLICES; slice++) multiply_output(t, &d);
  mma_wait(d.passes[0][0].tiles[0][0], PASS_ACCUMULATORS);
  GPU_UNROLL
  for (int i = 0; i < OWN_ROWS; i++) {
    Vector row[OWN_VECTORS];
    normalised_row(t, 1, &d, i, row);
    Half *const to = body_vectors(t, block_row, i);
    if (block_row + own_row(i) < t->f.rows) {
      UNROLL
      for (int j = 0; j < OWN_VECTORS; j++) store_vector(to, j * VECTOR_STRIDE, DTYPE_FP16, row[j]);
    }
    warp_barrier();
  }
}

INLINE void copy_floats(float *to, const float *from, int count) {
  NO_UNROLL
  for (int i = 4 * (int)reread_team_thread(); i < count; i += 4 * TEAM_THREADS)
    async_copy(to + i, from + i, true);
}

// Starts to copy the biases and the norms' parameters to team memory, and lists the weights' stages
// there.
INLINE void stage_parameters(const FusedFeedForward *f, int stages, FeedForwardMemory *memory) {
  UNROLL
  for (int branch = 0; branch < 2; branch++) {
    copy_floats(memory->branches[branch].biases, f->biases[2 * branch], BLOCK_N);
    copy_floats(memory->branches[branch].norm, f->norms[branch], UNGATED_ROWS * BLOCK_N);
  }
  copy_floats(memory->hidden_biases, f->biases[1], f->hidden);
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

void fused_feed_forward(const Device *device, GemmShape shape, const FusedFeedForward *f) {
  TIMED_KERNEL(device);
  const void *const attention = f->attention;
  void *const body = f->body;
  const void *const w_0 = f->weights[0], *const w_1 = f->weights[1], *const w_2 = f->weights[2];
  const float *const b_0 = f->biases[0], *const b_1 = f->biases[1], *const b_2 = f->biases[2];
  const float *const norm_0 = f->norms[0], *const norm_1 = f->norms[1];
  const float epsilon_0 = f->epsilons[0], epsilon_1 = f->epsilons[1];
  const int rows = f->rows, pitch = f->pitch, hidden = f->hidden;
  const Activation activation = f->activation;
  const int teams = device_teams(
      device, count_sequences(divide_up(rows, shape.block_m), 1, gemm_teams(device, shape)));
#pragma omp target teams distribute LAUNCH(device, teams, 1)                                       \
    is_device_ptr(attention, body, w_0, w_1, w_2, b_0, b_1, b_2, norm_0, norm_1)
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
                      {epsilon_0, epsilon_1}},
                     &memory};
      if (STAGED_WEIGHTS) feed_forward_blocks(&t, &ring, team, teams);
    }
  }
}

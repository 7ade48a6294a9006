// The last three layers of an encoder in one kernel:
//
//   x = norm(x + projection(attention))        x = norm(x + output(activation(hidden(x))))
//
// A block has whole rows, so the encoder must be exactly one block wide. The hidden layer is
// computed a chunk of NARROW_N channels at a time, and each chunk is multiplied by its rows of the
// output layer's weights. Only attention's output and x are read from device memory, and only x is
// written, in int8 with its quantised copy. The result has the same bits as from three launches of
// layer.h.
//
// In int8 team memory has x only as bytes. So the first branch also writes it to device memory,
// from where the second takes its skip connection.
//
// Each dtype has a file that defines KERNEL and MMA_DTYPE_BITS, and includes this one.
#pragma once

#include "offload/net/feed_forward_epilogue.h"
#include "offload/net/instances.h"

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
  start_sums(chunk_numbers(t, chunk), NARROW_N, hidden);
  UNROLL
  for (int slice = 0; slice < BODY_SLICES; slice += STAGE_PARTS)
    multiply_stage(&t->weights, slice_tile(t->memory->body, slice), NARROW_N, hidden);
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
  finish_branch(t, 1, block_row, &d, MMA_INTEGER ? &skip : NULL);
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

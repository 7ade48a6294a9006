// Attention in the epilogue of the layer that makes its queries, keys and values, which then never
// reach device memory. A block of the GEMM has SEGMENT_N channels of each of the three: one or two
// heads of its boards. The epilogue puts them in team memory, and attention.h's code does the rest,
// so the output has the same bits as from two launches.
//
// Each dtype of the layer has a file that defines KERNEL and MMA_DTYPE_BITS, and includes this one.
// The kernel does nothing on a target without STAGED_WEIGHTS.
#pragma once

#define COLUMN_SEGMENTS 3
#include "offload/gemm/pipelined.h"

#include "offload/net/block_heads.h"
#include "offload/net/instances.h"

_Static_assert(+SEGMENT_N == +BLOCK_HEAD_CHANNELS, "a block has whole heads");

// Lives in team memory.
typedef struct {
  GemmMemory gemm;
  RingBarriers barriers;
  BlockHeads heads;
} QkvAttentionMemory;

typedef struct {
  BlockHeads *heads;
  BPipeline *weights;
  int first_row, first_channel; // of the block
} BlockAttention;

INLINE void attention_epilogue(const void *context, const Accumulators *d, int row, int column,
                               BlockPart part) {
  (void)part;
  const BlockAttention block = *(const BlockAttention *)context;
  const unsigned own_row = (unsigned)(row - block.first_row) % BLOCK_M;
  const unsigned own_column = (unsigned)(column - block.first_channel) % VECTOR_STRIDE;
  GPU_UNROLL
  for (int j = 0; j < WIDEST_BLOCK / VECTOR_STRIDE; j++) {
    GPU_UNROLL
    for (int i = 0; i < OWN_ROWS; i++)
      store_head_vector(block.heads, own_row, row_step(i), own_column, j * VECTOR_STRIDE,
                        get_accumulators(d, i, j));
  }
  // The copies of smolgen's scores joined the batch of the main loop's first iteration, for which
  // only a loop of SLICES_AHEAD iterations has waited.
  if (block.weights->slices < SLICES_AHEAD) ASYNC_COPY_WAIT(0);
  team_barrier();
  refill_weights(block.weights, WIDEST_BLOCK);
  attend_block(block.heads, (unsigned)block.first_row / 64, block.first_channel);
  team_barrier();
}

INLINE void attend_sequences(const Gemm *gemm, int sequences, int team, int teams,
                             QkvAttentionMemory *memory) {
  const int across = gemm->b.n / WIDEST_BLOCK;
  open_gemm_barriers(&memory->barriers);
  Pipeline p = {gemm, &memory->gemm, .part = {.columns = WIDEST_BLOCK},
                .b = open_b_pipeline(&memory->gemm.b_ring, &memory->barriers)};
  NO_UNROLL
  for (int sequence = team; sequence < sequences; sequence += teams) {
    const BlockSequence blocks = {sequence / across * BLOCK_M, sequences / across * BLOCK_M,
                                  sequence % across * SEGMENT_N, p.part.columns};
    start_pipeline(&p, blocks);
    NO_UNROLL
    for (int row = blocks.first_row; row < gemm->m; row += blocks.row_stride) {
      fetch_block_smolgen(&memory->heads, (unsigned)row / 64, blocks.column);
      compute_block(&p, row, attention_epilogue,
                    &(BlockAttention){&memory->heads, &p.b, row, blocks.column});
    }
    ASYNC_COPY_WAIT(0);
  }
  close_gemm_barriers(&memory->barriers);
}

void KERNEL(fused_qkv_attention)(const Device *device, GemmShape shape, const PackedLayer *layer,
                                 LayerInput input, const AttentionBatch *batch) {
  const void *const a = input.values, *const smolgen = batch->smolgen;
  void *const weights = layer->weights, *const qkv = batch->qkv;
  void *const skip = batch->quantised.skip;
  float *const biases = layer->biases;
  uint8_t *const bytes = batch->quantised.quantiser.bytes;
  const float *const multipliers = batch->quantised.quantiser.parameters;
  const int m = input.rows, k = layer->k, pitch = input.pitch;
  const int heads = batch->shape.heads, head_size = batch->shape.head_size;
  const int skip_width = batch->quantised.skip_width;
  const int sequences = count_sequences(divide_up(m, shape.block_m), batch->shape.width / SEGMENT_N,
                                        gemm_teams(device, shape));
  const int teams = device_teams(device, sequences);
#pragma omp target teams distribute LAUNCH(device, teams, 1)                                       \
    is_device_ptr(a, smolgen, weights, qkv, skip, biases, bytes, multipliers)
  for (int team = 0; team < teams; team++) {
    TEAM_VARIABLE(QkvAttentionMemory, memory)
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      const int width = heads * head_size;
      const Gemm gemm = {a,
                         m,
                         pitch / MMA_PACKING,
                         {weights, biases, k / MMA_PACKING, COLUMN_SEGMENTS * width, 1},
                         .dtype = DTYPE_FP16};
      if (team_thread() == 0)
        memory.heads.batch = (AttentionBatch){{heads, head_size, width},
                                              (uint32_t)(m / 64 * heads),
                                              qkv,
                                              smolgen,
                                              {{bytes, multipliers}, skip, skip_width}};
      if (STAGED_WEIGHTS) attend_sequences(&gemm, sequences, team, teams, &memory);
    }
  }
}

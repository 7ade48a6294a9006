#define KERNEL(name) name##_fp16
#define DTYPE DTYPE_FP16
#define MMA_DTYPE_BITS 16
#include "offload/net/attention.h"

#include "offload/net/block_heads.h"
#include "offload/net/persistent.h"

void attention_item(const ScheduledTask *shared, int item, void *memory) {
  ITEM_NEEDS(AttentionMemory);
  const ScheduledTask scheduled = *shared;
  const AttentionBatch batch = attention_batch(&scheduled.task);
  grid_wait(scheduled.wait);
  NO_UNROLL
  for (uint32_t block = item; block * HEADS_PER_BLOCK < batch.total; block += scheduled.items)
    attend_heads(&batch, block * HEADS_PER_BLOCK, memory);
}

// A block of qkv_attention.h has a board for each of the CONCURRENT_HEADS, and a HeadMemory for
// each slice of a board's channels.
enum { BLOCK_SLICES = BLOCK_HEAD_CHANNELS / STEP_K };

_Static_assert(!BLOCK_OPERAND_BYTES ||
                   sizeof(HeadMemory[CONCURRENT_HEADS][BLOCK_SLICES]) <= BLOCK_OPERAND_BYTES,
               "too large");

INLINE HeadMemory *board_slices(BlockHeads *heads, unsigned board) {
  return (HeadMemory *)heads->operands + board * BLOCK_SLICES;
}

// The head that starts at slice number `slice` of this thread's board. `size` is the heads' size as
// a constant. The scores' scale is not computed from that, because the compiler would fold
// fast_rsqrt() to other bits than the instruction gives.
INLINE AttentionHead block_head(const BlockHeads *heads, uint32_t position, int channel, int slice,
                                int size) {
  const AttentionBatch batch = heads->batch;
  return position_head(&batch, position + own_head(), (unsigned)channel / size + slice, true);
}

void fetch_block_smolgen(BlockHeads *heads, uint32_t position, int channel) {
  if (!BLOCK_OPERAND_BYTES) return;
  HeadMemory *const slices = board_slices(heads, own_head());
  if (heads->batch.shape.head_size == BLOCK_HEAD_CHANNELS) {
    copy_smolgen(block_head(heads, position, channel, 0, BLOCK_HEAD_CHANNELS), slices);
    return;
  }
  const AttentionHead first = block_head(heads, position, channel, 0, STEP_K),
                      second = block_head(heads, position, channel, 1, STEP_K);
  copy_smolgen(first, &slices[0]);
  copy_smolgen(second, &slices[1]);
}

void store_head_vector(BlockHeads *heads, unsigned row, unsigned row_step, unsigned column,
                       unsigned column_step, Vector vector) {
  if (!BLOCK_OPERAND_BYTES) return;
  HeadMemory *const slices = board_slices(heads, row / 64);
  store_operand(&slices[column_step / STEP_K % BLOCK_SLICES], column_step / BLOCK_HEAD_CHANNELS,
                row % 64 + row_step, column + column_step % STEP_K, to_operand(vector, DTYPE));
}

// Takes each step for all the heads before the next, so that their latencies overlap.
INLINE void attend_slices(BlockHeads *heads, uint32_t position, int channel, int size) {
  const int each = size / STEP_K, count = BLOCK_SLICES / each;
  HeadMemory *const slices = board_slices(heads, own_head());
  AttentionHead own[BLOCK_SLICES];
  Accumulators scores[BLOCK_SLICES][2] = {0};
  float inverse_sums[BLOCK_SLICES][OWN_ROWS];
  UNROLL
  for (int h = 0; h < count; h++) own[h] = block_head(heads, position, channel, h, size);
  UNROLL
  for (int s = 0; s < BLOCK_SLICES; s++) multiply_queries_by_keys(&slices[s], scores[s / each]);
  UNROLL
  for (int h = 0; h < count; h++) {
    GPU_UNROLL
    for (int i = 0; i < OWN_ROWS; i++)
      inverse_sums[h][i] = softmax_row(own[h], scores[h], i, &slices[h]);
  }
  warp_barrier();
  UNROLL
  for (int s = 0; s < BLOCK_SLICES; s++)
    output_slice(own[s / each], s % each * STEP_K, inverse_sums[s / each], &slices[s / each],
                 &slices[s]);
}

void attend_block(BlockHeads *heads, uint32_t position, int channel) {
  if (!BLOCK_OPERAND_BYTES) return;
  if (heads->batch.shape.head_size == BLOCK_HEAD_CHANNELS)
    attend_slices(heads, position, channel, BLOCK_HEAD_CHANNELS);
  else
    attend_slices(heads, position, channel, STEP_K);
}

// The heads in one block of qkv_attention.h's GEMM. That file and attention.h may have different
// families of matrix instructions, so these functions are linked: they are in attention_fp16.c.
#pragma once

#include "offload/net/kernels.h"
#include "offload/platform/mma/families.h"
#include "offload/platform/simt/numbers.h"

// The team memory for attention's operands, where the target has the kernel.
enum {
  BLOCK_OPERAND_BYTES = TARGET_GPU         ? (LARGE_TEAM_MEMORY ? 86 * 1024 : 0)
                        : TEAM_THREADS > 1 ? 96 * 1024
                                           : 0,
};

// Lives in team memory.
typedef struct {
  _Alignas(128) char operands[BLOCK_OPERAND_BYTES ? BLOCK_OPERAND_BYTES : 1];
  AttentionBatch batch;
} BlockHeads;

BEGIN_LINKED_FUNCTIONS

// Starts to copy smolgen's scores for the block whose first board is `position`, and whose first
// channel is `channel`. The copies join the thread's next batch of them.
LINKED void fetch_block_smolgen(BlockHeads *heads, uint32_t position, int channel);

// Stores the vector at row + row_step and column + column_step of the block, which has the queries,
// the keys and the values side by side. The steps are constants, and stay within a board and a
// slice of channels.
LINKED void store_head_vector(BlockHeads *heads, unsigned row, unsigned row_step, unsigned column,
                              unsigned column_step, Vector vector);

// Writes the output of the block's heads. The whole team calls it, between barriers.
LINKED void attend_block(BlockHeads *heads, uint32_t position, int channel);

END_LINKED_FUNCTIONS

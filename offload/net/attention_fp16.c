#define KERNEL(name) name##_fp16
#define DTYPE DTYPE_FP16
#define MMA_DTYPE_BITS 16
#include "offload/net/attention.h"

#include "offload/net/persistent.h"

void attention_item(const ScheduledTask *shared, int item, void *memory) {
  ITEM_NEEDS(AttentionMemory);
  const ScheduledTask scheduled = *shared;
  const Task *const task = &scheduled.task;
  const AttentionShape shape = task->step.attention;
  const AttentionBatch batch = {shape,
                                task->positions * shape.heads,
                                task->output,
                                task->inputs[0],
                                {task->quantiser, task->inputs[1], task->step.input_pitch}};
  grid_wait(scheduled.wait);
  NO_UNROLL
  for (uint32_t block = item; block * HEADS_PER_BLOCK < batch.total; block += scheduled.items)
    attend_heads(&batch, block * HEADS_PER_BLOCK, memory);
}

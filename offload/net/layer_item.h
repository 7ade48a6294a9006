// A layer as work items of the persistent kernel. schedule.c chooses the width of its blocks, and
// makes its norm another task.
#pragma once

#include "offload/net/layer.h"
#include "offload/net/persistent.h"

void KERNEL(layer_item)(const ScheduledTask *shared, int item, void *memory) {
  ITEM_NEEDS(GemmMemory);
  const ScheduledTask scheduled = *shared;
  const Task *const task = &scheduled.task;
  const Step *const step = &task->step;
  Gemm gemm = {task->inputs[0], task->rows, step->input_pitch / MMA_PACKING, step->layer,
               task->inputs[1], DTYPE,      task->quantiser.parameters,      &scheduled.wait};
  gemm.b.k /= MMA_PACKING;
  const LayerOutput out = {{task->output, step->output_dtype, step->activation,
                            .quantiser = {MMA_INTEGER ? task->quantiser.bytes : NULL}},
                           gemm.m,
                           gemm.b.n,
                           &gemm,
                           memory};
  pipelined_gemm(&gemm, scheduled.width, scheduled.sequences, item, (int)scheduled.items, memory,
                 &((ItemMemory *)memory)->barriers, layer_epilogue, &out);
}

#define KERNEL(name) name##_fp16
#define DTYPE DTYPE_FP16
#define MMA_DTYPE_BITS 16
#include "offload/net/layer_item.h"

// Applies a norm to a layer's sums in device memory. The threads share a row as they do in the
// layer's epilogue, so the result has the same bits as from there.
void normalise_sums_item(const ScheduledTask *shared, int item, void *memory) {
  ITEM_NEEDS(float[UNGATED_ROWS * BLOCK_N]);
  if (!FUSES_NORM) return;
  enum { ROW_LANES = MMA_COLUMN_LANES + 1, WARP_ROWS = FUSES_NORM ? LANES / ROW_LANES : 1 };
  const ScheduledTask scheduled = *shared;
  const Task *const task = &scheduled.task;
  const PackedNorm norm = stage_norm(task->step.norm, memory);
  const int n = task->step.width, column = mma_first_column(), items = (int)scheduled.items;
  grid_wait(scheduled.wait);
  NO_UNROLL
  for (int first = (item + items * warp_index()) * WARP_ROWS; first < task->rows;
       first += items * WARPS * WARP_ROWS) {
    const int m = first + lane_index() / ROW_LANES;
    const Run run = {0, OWN_VECTORS, m, column, m < task->rows ? n - column : 0};
    Vector row[OWN_VECTORS] = {0};
    UNROLL
    for (int j = 0; j < OWN_VECTORS; j++)
      if (j * VECTOR_STRIDE < run.columns)
        row[j] =
            load_vector(task->inputs[0], (size_t)m * n + column + j * VECTOR_STRIDE, DTYPE_FP32);
    normalise_row(norm, row, column, false);
    if (task->output) store_run(task->output, DTYPE, n, run, row);
    UNROLL
    for (int j = 0; j < OWN_VECTORS; j++)
      if (task->quantiser.bytes && j * VECTOR_STRIDE < run.columns)
        store_quantised(quantiser_columns(task->quantiser, n, column + j * VECTOR_STRIDE), m,
                        row[j]);
  }
}

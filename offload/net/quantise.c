// Quantising as a step of its own, for the first layer in int8. A warp takes a row.
#include "offload/net/quantise.h"

#include "offload/net/persistent.h"
#include "offload/platform/simt/lanes.h"

INLINE void quantise_block(const void *values, int block, int rows, int width,
                           Quantiser quantiser) {
  for (int row = block * QUANTISE_ROWS + warp_index(); row < rows && row / QUANTISE_ROWS == block;
       row += WARPS)
    for (int column = lane_index() * VECTOR_SIZE; column < width; column += LANES * VECTOR_SIZE)
      store_quantised(quantiser_columns(quantiser, width, column), row,
                      load_vector(values, (size_t)row * width + column, DTYPE_FP16));
}

void quantise_rows(const Device *device, const void *values, int rows, int width,
                   Quantiser quantiser) {
  TIMED_KERNEL(device);
  uint8_t *const bytes = quantiser.bytes;
  const float *const parameters = quantiser.parameters;
  const int blocks = divide_up(rows, QUANTISE_ROWS);
#pragma omp target teams distribute LAUNCH(device, blocks, 4)                                      \
    is_device_ptr(values, bytes, parameters)
  for (int block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    quantise_block(values, block, rows, width, (Quantiser){bytes, parameters});
  }
}

void quantise_item(const ScheduledTask *shared, int item, void *memory) {
  ITEM_NEEDS(char);
  (void)memory;
  const ScheduledTask scheduled = *shared;
  const Task *const task = &scheduled.task;
  grid_wait(scheduled.wait);
  for (int block = item; block * QUANTISE_ROWS < task->rows; block += (int)scheduled.items)
    quantise_block(task->inputs[0], block, task->rows, task->step.width, task->quantiser);
}

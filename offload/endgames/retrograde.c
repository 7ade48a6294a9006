#include "offload/endgames/exits.h"
#include "offload/endgames/kernels.h"
#include "offload/endgames/pass.h"

INLINE void gather_block(uint32_t block, Workspace *work, bool start) {
  const Batch batch = work->batch;
  for (int i = team_thread(); i < block_length(block, batch.rows); i += TEAM_THREADS)
    gather_row(&batch, &work->set, block * BLOCK_ITEMS + i, start, work->last_ply);
}

void gather_exits(const Device *device, Workspace *work, uint32_t rows, bool start) {
  TIMED_KERNEL(device);
  const uint32_t blocks = block_count(rows);
#pragma omp target teams distribute LAUNCH(device, blocks, 2) is_device_ptr(work)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    gather_block(block, work, start);
  }
}

INLINE void decide_block(uint32_t block, Batch batch, Metric metric, bool wins, int ply,
                         uint32_t *last_ply) {
  for (int i = team_thread(); i < block_length(block, batch.rows); i += TEAM_THREADS)
    decide_row(&batch, metric, wins, ply, block * BLOCK_ITEMS + i, last_ply);
}

// The batch's pointers are arguments of the kernel. The compiler then knows that they are to device
// memory, and a thread need not wait for an atomic operation on them.
void retrograde_pass(const Device *device, const Batch *batch, Metric metric, bool wins, int ply,
                     uint32_t *last_ply) {
  TIMED_KERNEL(device);
  const uint32_t material = batch->material, rows = batch->rows, side_rows = batch->side_rows;
  const uint32_t blocks = block_count(rows), *const slices = batch->slices;
  const int slice_shift = batch->slice_shift;
  EndgameEntry *const entries = batch->entries;
  Bitboard *const bitmaps = batch->bitmaps;
  uint16_t *const next_exit = batch->next_exit;
#pragma omp target teams distribute LAUNCH(device, blocks, 4)                                      \
    is_device_ptr(slices, entries, bitmaps, next_exit, last_ply)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    decide_block(
        block, (Batch){material, rows, side_rows, slice_shift, slices, entries, bitmaps, next_exit},
        metric, wins, ply, last_ply);
  }
}

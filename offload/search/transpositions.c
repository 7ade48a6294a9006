// Fills the transposition tables anew, after they have grown or a subtree has been reused.
#include "offload/search/transpositions.h"

void fill_tables(const Device *device, const Tree *trees, const Batch *batch, uint32_t count,
                 uint32_t nodes) {
  TIMED_KERNEL(device);
  const uint32_t tree_blocks = block_count(nodes), blocks = count * tree_blocks;
#pragma omp target teams distribute LAUNCH(device, blocks, 4) is_device_ptr(trees, batch)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int i = team_thread(); i < BLOCK_ITEMS; i += TEAM_THREADS) {
      const uint32_t tree = block / tree_blocks, number = block % tree_blocks * BLOCK_ITEMS + i;
      if (number < nodes_in(trees[tree].used))
        enter_in_table(table_of(batch->input, tree), trees[tree].nodes, number);
    }
  }
}

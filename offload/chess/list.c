#include "offload/chess/list_block.h"

void list_edges(const Device *device, const Board *boards, uint32_t count, TreeEdge *edges,
                uint32_t capacity, uint32_t *used, Span *spans) {
  TIMED(device, EVENT_KERNEL, "list_links", 0); // its name in traces
  const uint32_t blocks = block_count(count);
#pragma omp target teams distribute SIZED_LAUNCH(device, blocks)                                   \
    is_device_ptr(boards, edges, used, spans)
  for (uint32_t block = 0; block < blocks; block++) {
    TEAM_VARIABLE(Scan, scan)
#pragma omp parallel num_threads(WHOLE_TEAM)
    list_block(block, boards, count, edges, capacity, used, spans, &scan);
  }
}

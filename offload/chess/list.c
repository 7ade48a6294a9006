#include "offload/chess/list.h"

#include "offload/chess/generate.h"
#include "offload/platform/scan.h"

typedef struct {
  Link *next;
  uint32_t parent;
} LinkWriter;

INLINE void write_links(void *context, MoveSet set) {
  LinkWriter *const writer = context;
  while (set.targets) *writer->next++ = (Link){writer->parent, take_move(&set)};
}

// A thread counts a board's moves, the team reserves room for all, and the thread writes them.
INLINE void list_block(uint32_t block, const Board *boards, uint32_t count, Link *links,
                       uint32_t capacity, uint32_t *used, Span *spans, Scan *scan) {
  const uint32_t first = block * BLOCK_ITEMS;
  const int length = block_length(block, count);
  for (int i = team_thread(); i < BLOCK_ITEMS; i += team_size())
    scan->values[i] = i < length ? count_moves(boards[first + i]) : 0;
  if (team_reserve(scan, used) > capacity || !links) return;

  for (int i = team_thread(); i < length; i += team_size()) {
    const uint32_t start = scan->base + scan->values[i];
    LinkWriter writer = {links + start, first + i};
    generate(boards[first + i], write_links, &writer);
    if (spans) spans[first + i] = (Span){start, (uint32_t)(writer.next - links) - start};
  }
}

void list_links(const Device *device, const Board *boards, uint32_t count, Link *links,
                uint32_t capacity, uint32_t *used, Span *spans) {
  TIMED_KERNEL(device);
  const uint32_t blocks = block_count(count);
#pragma omp target teams distribute SIZED_LAUNCH(device, blocks)                                   \
    is_device_ptr(boards, links, used, spans)
  for (uint32_t block = 0; block < blocks; block++) {
    TEAM_VARIABLE(Scan, scan)
#pragma omp parallel num_threads(TEAM_THREADS)
    list_block(block, boards, count, links, capacity, used, spans, &scan);
  }
}

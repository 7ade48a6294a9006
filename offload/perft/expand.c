// Stores the next ply of the breadth-first search by playing edges, one thread an edge, and counts
// the positions of a ply that match a pattern.
#include "offload/perft/kernels.h"
#include "offload/platform/simt/scan.h"

INLINE void store_child(Level parents, TreeEdge edge, Level children, uint32_t index) {
  const Board parent = parents.boards[edge.parent];
  children.boards[index] = drop_illegal_en_passant(play(parent, edge.move));
  if (children.roots) children.roots[index] = parents.roots[edge.parent];
  if (children.paths) children.paths[index] = parents.paths[edge.parent];
}

typedef struct {
  Scan scan;
  bool kept[BLOCK_ITEMS];
} FilterShared;

// With no edges it tests the boards of `parents` themselves, and stores nothing.
INLINE void filter_block(Level parents, const TreeEdge *edges, uint32_t first, int length,
                         Pattern pattern, Level children, uint32_t *used, FilterShared *shared) {
  EACH_ITEM
  for (int i = team_thread(); i < BLOCK_ITEMS; i += team_size()) {
    shared->kept[i] = false;
    if (i < length) {
      const TreeEdge edge = edges ? edges[first + i] : (TreeEdge){first + i};
      const Board board = parents.boards[edge.parent];
      shared->kept[i] = may_reach(edges ? play(board, edge.move) : board, pattern);
    }
    shared->scan.values[i] = shared->kept[i];
  }
  team_reserve(&shared->scan, used);
  if (!edges) return;
  EACH_ITEM
  for (int i = team_thread(); i < length; i += team_size()) {
    const TreeEdge edge = edges[first + i];
    if (shared->kept[i])
      store_child(parents, edge, children, shared->scan.base + shared->scan.values[i]);
  }
}

// All three kernels use one target region, because they have the same long list of arguments.
static void launch(const Device *device, Level parents, const TreeEdge *edges, uint32_t count,
                   Pattern pattern, Level children, uint32_t *used) {
  Board *const boards = parents.boards, *const child_boards = children.boards;
  rk_count *const paths = parents.paths, *const child_paths = children.paths;
  uint32_t *const roots = parents.roots, *const child_roots = children.roots;
  const Bitboard we_hold = pattern.we_hold, we_lack = pattern.we_lack;
  const Bitboard they_hold = pattern.they_hold, they_lack = pattern.they_lack;
  const int plies = pattern.plies;
  const uint32_t blocks = block_count(count);
#pragma omp target teams distribute SIZED_LAUNCH(device, blocks)                                   \
    is_device_ptr(boards, paths, roots, edges, child_boards, child_paths, child_roots, used)
  for (uint32_t block = 0; block < blocks; block++) {
    TEAM_VARIABLE(FilterShared, shared)
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      const Level from = {boards, paths, roots}, to = {child_boards, child_paths, child_roots};
      const uint32_t first = block * BLOCK_ITEMS, end = first + block_length(block, count);
      if (used) {
        filter_block(from, edges, first, (int)(end - first),
                     (Pattern){we_hold, we_lack, they_hold, they_lack, plies}, to, used, &shared);
      } else if (edges) {
        EACH_ITEM
        for (uint32_t i = first + team_thread(); i < end; i += team_size())
          store_child(from, edges[i], to, i);
      }
    }
  }
}

void play_edges(const Device *device, Level parents, const TreeEdge *edges, uint32_t count,
                Level children) {
  TIMED(device, EVENT_KERNEL, "play_links", 0); // its name in traces
  launch(device, parents, edges, count, (Pattern){0}, children, NULL);
}

void filter_edges(const Device *device, Level parents, const TreeEdge *edges, uint32_t count,
                  Pattern pattern, Level children, uint32_t *used) {
  TIMED_KERNEL(device);
  launch(device, parents, edges, count, pattern, children, used);
}

void count_matches(const Device *device, Level level, uint32_t count, Pattern pattern,
                   uint32_t *matches) {
  TIMED_KERNEL(device);
  pattern.plies = 0;
  launch(device, level, NULL, count, pattern, (Level){0}, matches);
}

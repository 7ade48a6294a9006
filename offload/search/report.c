// Reads the roots' moves, best first, with their principal variations; and writes new root priors.
#include "offload/net/history.h"
#include "offload/net/policy.h"
#include "offload/search/arithmetic.h"
#include "offload/search/kernels.h"

INLINE MoveStats stats_of(const Tree *tree, const Node *node, int index) {
  const Edge edge = tree->edges[node->first_edge + index];
  MoveStats stats = {
      .mate = (int16_t)edge_mate(tree->nodes, edge), .move = edge.move, .prior = edge.prior};
  const Node *const source = has_node(edge) ? &tree->nodes[edge.child] : node;
  stats.value = signed_divide(source->value, source->visits);
  stats.draw = signed_divide(source->draws, source->visits);
  if (!has_node(edge)) return stats;
  stats.visits = source->visits;
  stats.value = -within_bounds(source, stats.value);
  if (bounds_of(source) == PROVEN_DRAW) stats.draw = SEARCH_ONE;
  return stats;
}

// A move's place in the order of a node's moves. The better move has the larger `high`, or else the
// larger `low`, and no move has zeros.
typedef struct {
  uint64_t high, low;
} SortKey;

// 256 + log2(visits) + choice_weighting * value, in units of 2^-32; or 0 with no visit. The
// logarithm is interpolated linearly between powers of two, so each number of visits has its own.
INLINE uint64_t weighted_visits(MoveStats stats, uint32_t choice_weighting) {
  if (stats.visits == 0) return 0;
  const int power = highest_bit(stats.visits);
  return ((uint64_t)(255 + power) << 32) + ((uint64_t)stats.visits << (32 - power)) +
         (uint64_t)((int64_t)choice_weighting * stats.value);
}

// Our shortest mate comes first and being mated soonest last, unless the order is `by_policy`. Then
// come the weighted visits, the value, the prior and the move itself.
INLINE SortKey sort_key(MoveStats stats, MoveOrder order) {
  const int mate = order.by_policy ? 0 : stats.mate;
  const uint64_t by_mate = (mate > 0 ? 3 << 16 : mate < 0 ? 1 << 16 : 2 << 16) - mate;
  return (SortKey){by_mate << 44 | weighted_visits(stats, order.choice_weighting),
                   (uint64_t)(stats.value + 4 * SEARCH_ONE) << 32 | (uint32_t)stats.prior << 16 |
                       stats.move};
}

INLINE bool is_better(SortKey a, SortKey b) {
  return a.high != b.high ? a.high > b.high : a.low > b.low;
}

// The best of a node's moves that have a visit or a proven mate. It is 0 if there is none, or if
// they all lose and an unvisited move is better. All the lanes take part, here and in the next two.
INLINE rk_move best_known_move(const Tree *tree, const Node *node, MoveOrder order) {
  SortKey best = {0};
  for (int i = lane_index(); i < node->edge_count; i += LANES) {
    if (tree->edges[node->first_edge + i].child == NO_CHILD) continue;
    const SortKey next = sort_key(stats_of(tree, node, i), order);
    if (is_better(next, best)) best = next;
  }
  const uint64_t high = warp_max_64(best.high), low = warp_max_64(best.high == high ? best.low : 0);
  const bool loses = high < sort_key((MoveStats){0}, order).high;
  return loses && node->mate == 0 ? 0 : (rk_move)low;
}

// NULL if the move has no node.
INLINE const Node *node_after(const Tree *tree, const Node *node, rk_move move) {
  uint32_t child = NO_CHILD;
  for (int i = lane_index(); i < node->edge_count; i += LANES) {
    const Edge edge = tree->edges[node->first_edge + i];
    if (edge.move == move && has_node(edge)) child = edge.child;
  }
  child = warp_max_32(child);
  return child == NO_CHILD ? NULL : &tree->nodes[child];
}

// Writes the principal variation that starts with a root move.
INLINE void write_line(const Tree *tree, rk_move move, MoveOrder order, Variation line) {
  int length = 0;
  for (const Node *node = tree->nodes; move != 0 && length < RK_MAX_LINE; length++) {
    if (lane_index() == 0) line[length] = move;
    node = node_after(tree, node, move);
    move = node ? best_known_move(tree, node, order) : 0;
  }
  for (int i = length + lane_index(); i < RK_MAX_LINE; i += LANES) line[i] = 0;
}

// One lane finds a move's place by counting the better moves, and writes its statistics there.
INLINE void report_move(const Tree *tree, int index, int format, RootRange range,
                        MoveStats *move_stats) {
  const Node *const root = tree->nodes;
  MoveStats own = stats_of(tree, root, index);
  const SortKey key = sort_key(own, range.order);
  uint32_t rank = 0;
  for (int i = 0; i < root->edge_count; i++)
    rank += is_better(sort_key(stats_of(tree, root, i), range.order), key);
  const Board b = root->position.board;
  own.index = (uint16_t)policy_index(
      orient_move(b, board_move(b, root->position.black, own.move), transform_of(b, format)));
  move_stats[range.first_move + rank] = own;
}

void report_roots(const Device *device, const Tree *trees, const RootRange *ranges, uint32_t count,
                  int format, MoveStats *move_stats, Variation *lines) {
  TIMED_KERNEL(device);
  const uint32_t blocks = warp_blocks(count);
#pragma omp target teams distribute LAUNCH(device, blocks, 2)                                      \
    is_device_ptr(trees, ranges, move_stats, lines)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    EACH_WARP_ITEM(tree, block, count) {
      const RootRange range = ranges[tree];
      for (int i = lane_index(); i < (int)range.move_count; i += LANES)
        report_move(&trees[tree], i, format, range, move_stats);
      warp_barrier();
      for (uint32_t i = 0; i < range.line_count; i++)
        write_line(&trees[tree], move_stats[range.first_move + i].move, range.order,
                   lines[range.first_line + i]);
    }
  }
}

void write_root_priors(const Device *device, Tree *trees, const RootRange *ranges, uint32_t count,
                       const MoveStats *move_stats) {
  TIMED_KERNEL(device);
  const uint32_t blocks = warp_blocks(count);
#pragma omp target teams distribute LAUNCH(device, blocks, 4)                                      \
    is_device_ptr(trees, ranges, move_stats)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    EACH_WARP_ITEM(tree, block, count) {
      const RootRange range = ranges[tree];
      Node *const root = trees[tree].nodes;
      for (uint32_t i = lane_index(); i < range.move_count; i += LANES) {
        const MoveStats stats = move_stats[range.first_move + i];
        trees[tree].edges[root->first_edge + i] =
            (Edge){child_for_mate(stats.mate), stats.move, stats.prior};
      }
      if (lane_index() == 0) root->edge_count = (uint16_t)range.move_count;
    }
  }
}

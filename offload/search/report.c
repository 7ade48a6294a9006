// The roots' moves in order of merit, with their variations; and new priors for them.
#include "offload/net/history.h"
#include "offload/net/policy.h"
#include "offload/search/kernels.h"

INLINE Standing standing_of(const Tree *tree, const Node *node, int index) {
  const Edge edge = tree->edges[node->first_edge + index];
  Standing standing = {
      .mate = (int16_t)edge_mate(tree->nodes, edge), .move = edge.move, .prior = edge.prior};
  const Node *const source = has_node(edge) ? &tree->nodes[edge.child] : node;
  standing.value = (int32_t)(source->value / source->visits);
  standing.draw = (int32_t)(source->draws / source->visits);
  if (has_node(edge)) standing.visits = source->visits, standing.value = -standing.value;
  return standing;
}

// Higher for a shorter mate by us, and for a longer one of us.
INLINE int fate_of(int mate) { return mate == 0 ? 0 : (mate > 0 ? 1 << 16 : -(1 << 16)) - mate; }

INLINE bool is_better(Standing a, Standing b, bool by_policy) {
  if (!by_policy && a.mate != b.mate) return fate_of(a.mate) > fate_of(b.mate);
  if (a.visits != b.visits) return a.visits > b.visits;
  if (a.value != b.value) return a.value > b.value;
  return a.prior != b.prior ? a.prior > b.prior : a.move > b.move;
}

// Follows the best moves from one of the root's, while they have a visit or a mate.
INLINE void write_line(const Tree *tree, Edge edge, Variation line) {
  int length = 0;
  line[length++] = edge.move;
  while (length < RK_MAX_LINE && has_node(edge)) {
    const Node *const node = &tree->nodes[edge.child];
    Standing best = {0};
    for (int i = 0; i < node->edge_count; i++) {
      if (tree->edges[node->first_edge + i].child == NO_CHILD) continue;
      const Standing next = standing_of(tree, node, i);
      if (best.move == 0 || is_better(next, best, false))
        best = next, edge = tree->edges[node->first_edge + i];
    }
    if (best.move == 0 || (best.mate < 0 && node->mate == 0)) break; // or an untried move is better
    line[length++] = best.move;
  }
  while (length < RK_MAX_LINE) line[length++] = 0;
}

INLINE void report_move(const Tree *tree, int index, int format, Portion portion,
                        Standing *standings, Variation *lines) {
  const Node *const root = tree->nodes;
  Standing own = standing_of(tree, root, index);
  uint32_t rank = 0;
  for (int i = 0; i < root->edge_count; i++)
    rank += is_better(standing_of(tree, root, i), own, portion.by_policy);
  const Board b = root->moment.board;
  own.index = (uint16_t)policy_index(
      seen_move(b, board_move(b, root->moment.black, own.move), transform_of(b, format)));
  standings[portion.first_move + rank] = own;
  if (rank < portion.line_count)
    write_line(tree, tree->edges[root->first_edge + index], lines[portion.first_line + rank]);
}

void report_roots(const Device *device, const Tree *trees, const Portion *portions, uint32_t count,
                  int format, Standing *standings, Variation *lines) {
  TIMED_KERNEL(device);
  const uint32_t blocks = warp_blocks(count);
#pragma omp target teams distribute LAUNCH(device, blocks, 2)                                      \
    is_device_ptr(trees, portions, standings, lines)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(TEAM_THREADS)
    EACH_WARP_ITEM(tree, block, count) {
      const Portion portion = portions[tree];
      for (int i = lane_index(); i < (int)portion.move_count; i += LANES)
        report_move(&trees[tree], i, format, portion, standings, lines);
    }
  }
}

void reweigh_roots(const Device *device, Tree *trees, const Portion *portions, uint32_t count,
                   const Standing *standings) {
  TIMED_KERNEL(device);
  const uint32_t blocks = warp_blocks(count);
#pragma omp target teams distribute LAUNCH(device, blocks, 4)                                      \
    is_device_ptr(trees, portions, standings)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(TEAM_THREADS)
    EACH_WARP_ITEM(tree, block, count) {
      const Portion portion = portions[tree];
      Node *const root = trees[tree].nodes;
      for (uint32_t i = lane_index(); i < portion.move_count; i += LANES) {
        const Standing standing = standings[portion.first_move + i];
        trees[tree].edges[root->first_edge + i] =
            (Edge){standing.mate ? MATING : NO_CHILD, standing.move, standing.prior};
      }
      if (lane_index() == 0) root->edge_count = (uint16_t)portion.move_count;
    }
  }
}

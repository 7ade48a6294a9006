// Carries what a step has proven up the trees: mates as in MCTS-Solver, and then the bounds that
// draws give.
#include "offload/search/kernels.h"

// If every move of a node is proven to lose, the longest of those mates (negative); otherwise 0.
INLINE int longest_defence(const Tree *tree, const Node *node) {
  int longest = 0;
  for (int i = 0; i < node->edge_count; i++) {
    const int mate = edge_mate(tree->nodes, tree->edges[node->first_edge + i]);
    if (mate >= 0) return 0;
    longest = mate < longest ? mate : longest;
  }
  return longest;
}

// Replaces the value of all of a proven node's visits by the exact win or loss, and applies the
// same correction to its ancestors.
INLINE void make_value_exact(Node *node) {
  int64_t gain = (int64_t)node->visits * (node->mate > 0 ? SEARCH_ONE : -SEARCH_ONE) - node->value;
  const int64_t draws = node->draws;
  for (;; gain = -gain) {
    node->value += gain;
    node->draws -= draws;
    if (node->depth == 0) return;
    node = parent_of(node);
    if (node->depth > 0 && node->mate != 0) return; // a proven ancestor is exact already
  }
}

// Propagates a mate upwards from a new leaf. The parent of a lost node wins, and the parent of a
// won node may lose. A root's own `mate` is not updated, since its search goes on.
INLINE void propagate_mate(const Tree *tree, Node *node) {
  while (node->mate != 0) {
    Node *const parent = parent_of(node);
    if (parent->depth == 0) return;
    const int mate = node->mate < 0 ? mate_before(node->mate) : longest_defence(tree, parent);
    if (mate == 0 || mate == parent->mate || (parent->mate > 0 && parent->mate < mate)) return;
    parent->mate = (int16_t)mate;
    make_value_exact(parent);
    node = parent;
  }
}

INLINE bool no_move_wins(const Tree *tree, const Node *node) {
  for (int i = 0; i < node->edge_count; i++) {
    const Edge edge = tree->edges[node->first_edge + i];
    const bool cannot_win = has_node(edge)
                                ? (bounds_of(&tree->nodes[edge.child]) & CANNOT_LOSE) != 0
                                : edge_mate(tree->nodes, edge) < 0;
    if (!cannot_win) return false;
  }
  return true;
}

// Propagates bounds upwards from a new leaf, for as long as they are news. A node cannot lose if
// one move leaves the opponent unable to win, and cannot win if no move does.
INLINE void propagate_bounds(const Tree *tree, Node *node) {
  while (node->depth > 0) {
    Node *const parent = parent_of(node);
    const int bounds = parent->bounds | (bounds_of(node) & CANNOT_WIN ? CANNOT_LOSE : 0) |
                       (no_move_wins(tree, parent) ? CANNOT_WIN : 0);
    if (bounds == parent->bounds && parent->mate == 0) return;
    parent->bounds = (uint8_t)bounds;
    node = parent;
  }
}

INLINE void finish_step(Tree *tree, const StepInput *input, const uint32_t *proven_leaves) {
  for (uint32_t i = 0; i < tree->proof_count; i++)
    propagate_mate(tree, &tree->nodes[proven_leaves[i]]);
  for (uint32_t i = 0; input->parameters.draw_bounds && i < tree->proof_count; i++)
    propagate_bounds(tree, &tree->nodes[proven_leaves[i]]);
  tree->proof_count = 0;
  tree->next_serial += input->stride;
}

INLINE TreeState state_of(const Tree *tree) {
  const Node *const root = tree->nodes;
  int proven = 0;
  while (proven < root->edge_count && edge_mate(root, tree->edges[root->first_edge + proven]))
    proven++;
  const uint32_t nodes = nodes_in(tree->used), edges = edges_in(tree->used);
  const uint32_t by_nodes = tree->node_capacity - nodes;
  const uint32_t by_edges = (tree->edge_capacity - edges) / MAX_MOVES;
  const float node_share = (float)nodes / (float)tree->node_capacity;
  const float edge_share = (float)edges / (float)tree->edge_capacity;
  return (TreeState){tree->depth_sum,
                     tree->greatest_depth,
                     root->visits,
                     nodes,
                     by_nodes < by_edges ? by_nodes : by_edges,
                     node_share > edge_share ? node_share : edge_share,
                     root->edge_count,
                     (uint8_t)tree->outcome,
                     proven == root->edge_count,
                     tree->overflows > 0};
}

// One thread takes a whole tree, because proofs from different leaves meet in common ancestors. The
// result does not depend on their order.
void propagate_proofs(const Device *device, Tree *trees, const Batch *batch, uint32_t quotas) {
  TIMED_KERNEL(device);
  const uint32_t blocks = block_count(quotas);
#pragma omp target teams distribute LAUNCH(device, blocks, 2) is_device_ptr(trees, batch)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int i = team_thread(); i < block_length(block, quotas); i += TEAM_THREADS) {
      const uint32_t quota = block * BLOCK_ITEMS + i;
      Tree *const tree = &trees[batch->input->quotas[quota].tree];
      finish_step(tree, batch->input, batch->proven_leaves + (size_t)quota * batch->input->stride);
      batch->states[quota] = state_of(tree);
    }
  }
}

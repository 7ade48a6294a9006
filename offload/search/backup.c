// Backup: stores the network's priors, and adds each leaf's value to its ancestors.
#include "offload/search/transpositions.h"

// Adds one visit to a leaf and all its ancestors. At each ply the value changes sign, and one more
// move is left. Any number of threads may do this at once.
INLINE void back_up(Tree *tree, Node *node, LeafValue leaf) {
  atomic_add_64(&tree->depth_sum, node->depth);
  atomic_max_32(&tree->greatest_depth, node->depth);
  for (int above = node->depth; above >= 0; above--, node = parent_of(node)) {
    atomic_add_32(&node->visits, 1);
    atomic_add_64((uint64_t *)&node->value, (uint64_t)(int64_t)leaf.value);
    atomic_add_64((uint64_t *)&node->draws, leaf.draw);
    atomic_add_64((uint64_t *)&node->moves_left, leaf.moves_left);
    leaf.value = -leaf.value, leaf.moves_left += PLY;
  }
}

// The lanes share out the priors. Returns false after an overflow: a comparison with NaN is false,
// and after the softmax one bad logit makes every probability NaN.
INLINE bool take_evaluation(const Batch *batch, uint32_t row, Edge *edges, LeafValue *leaf) {
  const NetResult result = batch->results[row];
  const rk_policy_entry *const entries = batch->entries + result.policy.first;
  for (uint32_t i = lane_index(); i < result.policy.count; i += LANES)
    edges[i].prior = prior_of(entries[i].probability * SEARCH_ONE);
  if (!(result.q >= -2 && result.q <= 2 && entries[0].probability <= 2)) return false;
  const float moves_left = result.moves_left < MAX_MOVES_LEFT ? result.moves_left : MAX_MOVES_LEFT;
  *leaf = (LeafValue){(int32_t)(result.q * SEARCH_ONE), (uint32_t)(result.wdl[1] * SEARCH_ONE),
                      (uint32_t)(moves_left * PLY)};
  return true;
}

// Whether a new leaf can prove something about its parent. One thread follows up all of a tree's
// proofs, so this leaves out the commonest case: a losing move beside one that is still unvisited.
INLINE bool bears_on_parent(const Tree *tree, const Node *leaf) {
  if (leaf->mate <= 0) return true;
  const Node *const parent = parent_of(leaf);
  for (int i = 0; i < parent->edge_count; i++)
    if (tree->edges[parent->first_edge + i].child == NO_CHILD) return false;
  return true;
}

// A leaf that has a proven mate is backed up as a win or a loss, whatever the network says.
INLINE void back_up_visit(Tree *trees, const Batch *batch, uint32_t item) {
  const Visit visit = batch->visits[item];
  if (visit.kind == DROPPED) return;
  const StepInput *const input = batch->input;
  const uint32_t quota = item / input->stride, tree_index = input->quotas[quota].tree;
  Tree *const tree = &trees[tree_index];
  Node *const node = &tree->nodes[visit.node];
  LeafValue leaf = visit.value;
  const bool finite = visit.kind != EVALUATED ||
                      take_evaluation(batch, visit.row, tree->edges + node->first_edge, &leaf);
  if (lane_index() != 0) return;
  if (!finite) {
    atomic_add_32(&tree->overflows, 1);
    return;
  }

  const int mate = node->depth > 0 ? node->mate : 0;
  if (mate != 0)
    leaf = (LeafValue){mate > 0 ? SEARCH_ONE : -SEARCH_ONE, 0, (mate > 0 ? mate : -mate) * PLY};
  back_up(tree, node, leaf);
  if (visit.kind == OLD_DRAW && node->edge_count > 0) atomic_add_32(&node->drawn_visits, 1);
  if (visit.kind == EVALUATED && input->table_slots > 0)
    enter_in_table(table_of(input, tree_index), tree->nodes, visit.node);
  const bool proven = mate != 0 || (visit.kind == NEW_TERMINAL && input->parameters.draw_bounds);
  if (proven && bears_on_parent(tree, node))
    batch->proven_leaves[quota * input->stride + atomic_add_32(&tree->proof_count, 1)] = visit.node;
}

void back_up_leaves(const Device *device, Tree *trees, const Batch *batch, uint32_t count) {
  TIMED_KERNEL(device);
  const uint32_t blocks = warp_blocks(count);
#pragma omp target teams distribute LAUNCH(device, blocks, 4) is_device_ptr(trees, batch)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    EACH_WARP_ITEM(item, block, count) back_up_visit(trees, batch, item);
  }
}

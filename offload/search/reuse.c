// Tree reuse: keeps the subtree below the moves that were played, by copying it to the other half
// of the memory. One launch finds the new root, one copies its descendants, and one repairs their
// pointers. In the last two, a thread takes one node.
#include "offload/search/kernels.h"

#define NO_ROOT UINT32_MAX

INLINE uint32_t follow_moves(const Tree *tree, const rk_move *moves, uint32_t plies) {
  uint32_t at = 0;
  for (uint32_t ply = 0; ply < plies && at != NO_ROOT; ply++) {
    const Node *const node = &tree->nodes[at];
    at = NO_ROOT;
    for (int i = 0; i < node->edge_count; i++) {
      const Edge edge = tree->edges[node->first_edge + i];
      if (edge.move == moves[ply] && has_node(edge)) at = edge.child;
    }
  }
  if (at == NO_ROOT) return NO_ROOT;
  return tree->nodes[at].edge_count > 0 && tree->nodes[at].visits > 1 ? at : NO_ROOT;
}

static void find_root(const Device *device, const Tree *from, const rk_move *moves, uint32_t plies,
                      uint32_t *root) {
  TIMED_KERNEL(device);
#pragma omp target teams distribute LAUNCH(device, 1, 1) is_device_ptr(from, moves, root)
  for (int block = 0; block < 1; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    if (team_thread() == 0) *root = follow_moves(from, moves, plies);
  }
}

// A twofold repetition is a draw only while its first occurrence is in the tree. Once that lies
// before the root, the leaf is left out and its move is unvisited again.
INLINE bool is_stale_draw(const Node *node, const Node *root) {
  return node->cycle > node->depth - root->depth;
}

// Copies a node and its edges if it descends from `root`. The copy still points into the old tree.
// The old node's `visits` is overwritten with the copy's index, as a forwarding address.
INLINE void copy_node(const Tree *from, Node *node, const Node *root, Tree *to) {
  const Node *ancestor = node;
  while (ancestor->depth > root->depth) ancestor = parent_of(ancestor);
  if (ancestor != root || is_stale_draw(node, root)) return;

  // The new root has its place already, with as many edges.
  const uint64_t place =
      node == root ? 0 : atomic_add_64(&to->used, node_with_edges(node->edge_count));
  Node copy = *node;
  if (node == root) copy.position = to->nodes->position, to->next_serial = from->next_serial;
  copy.first_edge = edges_in(place);
  copy.depth -= root->depth;
  to->nodes[nodes_in(place)] = copy;
  for (int i = 0; i < copy.edge_count; i++)
    to->edges[copy.first_edge + i] = from->edges[node->first_edge + i];
  node->visits = nodes_in(place);
}

// Takes a stale draw's visits from the copies of its ancestors, and clears the bounds that may rest
// on it. The visits that ended on those bounds go too: the first thread to reach a node takes them.
// That ends at a proven mate, all of whose visits count as wins or losses.
INLINE void forget_draw(const Node *leaf, const Node *root, const Tree *to) {
  int64_t moves_left = 0;
  uint32_t visits = leaf->visits;
  for (const Node *old = leaf; old != root && parent_of(old)->mate == 0;) {
    old = parent_of(old);
    moves_left += (int64_t)visits * PLY;
    Node *const copy = &to->nodes[old->visits];
    if (old->drawn_visits > 0)
      visits += atomic_compare_swap_32(&copy->drawn_visits, old->drawn_visits, 0);
    atomic_add_32(&copy->visits, -visits);
    atomic_add_64((uint64_t *)&copy->draws, -((uint64_t)visits * SEARCH_ONE));
    atomic_add_64((uint64_t *)&copy->moves_left, -(uint64_t)moves_left);
    copy->bounds = 0;
  }
}

INLINE void relink_node(const Tree *from, Node *node, const Node *root, const Tree *to) {
  if (node->depth > 0) node->position.previous = &to->nodes[parent_of(node)->visits].position;
  Edge *const edges = to->edges + node->first_edge;
  for (int i = 0; i < node->edge_count; i++) {
    if (!has_node(edges[i])) continue;
    const Node *const child = &from->nodes[edges[i].child];
    const bool stale = is_stale_draw(child, root);
    edges[i].child = stale ? NO_CHILD : child->visits;
    if (stale) forget_draw(child, root, to);
  }
}

// Copies the old tree's nodes or, with `relinking`, repairs the pointers of the new tree's.
static void move_nodes(const Device *device, const Tree *from, uint32_t nodes, const uint32_t *root,
                       bool relinking, Tree *to) {
  TIMED_KERNEL(device);
  const uint32_t blocks = block_count(nodes);
#pragma omp target teams distribute LAUNCH(device, blocks, 4) is_device_ptr(from, root, to)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int i = team_thread(); i < BLOCK_ITEMS && *root != NO_ROOT; i += TEAM_THREADS) {
      const uint32_t number = block * BLOCK_ITEMS + i;
      if (number >= nodes_in((relinking ? to : from)->used)) break;
      if (relinking)
        relink_node(from, &to->nodes[number], &from->nodes[*root], to);
      else
        copy_node(from, &from->nodes[number], &from->nodes[*root], to);
    }
  }
}

void reuse_subtree(const Device *device, Tree *from, uint32_t nodes, const rk_move *moves,
                   uint32_t plies, uint32_t *root, Tree *to) {
  find_root(device, from, moves, plies, root);
  move_nodes(device, from, nodes, root, false, to);
  move_nodes(device, from, nodes, root, true, to);
}

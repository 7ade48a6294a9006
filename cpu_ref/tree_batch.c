// The `ref` backend's search trees.
#include <math.h>
#include <search.h>
#include <stdlib.h>

#include "cpu_ref/tree.h"
#include "src/core/array.h"
#include "src/core/limits.h"
#include "src/core/message.h"
#include "src/core/sizes.h"

enum { NODE_BYTES = 1500, DEFAULT_MEMORY = 1 << 30 };

typedef struct {
  TreeBatch base;
  const rk_net *net;
  rk_search_options options;
  int threads;
  uint32_t capacity; // of each tree, in nodes
  RefTree *trees;
  RefLeaf *leaves;
} RefTreeBatch;

static void leave_node(void *node) { (void)node; }

static void clear_tree(RefTree *tree) {
  tdestroy(tree->index, leave_node);
  for (uint32_t i = 0; i < tree->state.nodes; i++) free(tree->nodes[i]);
  free((void *)tree->nodes);
  rk_game_free(tree->game);
  *tree = (RefTree){0};
}

static void close_tree_batch(TreeBatch *tree_batch) {
  RefTreeBatch *const self = (RefTreeBatch *)tree_batch;
  for (size_t i = 0; self->trees && i < tree_batch->trees; i++) clear_tree(&self->trees[i]);
  free(self->trees);
  free(self->leaves);
  free(self);
}

static rk_status open_tree_batch(rk_backend *backend, const rk_net *net,
                                 const rk_search_options *options, size_t max_trees,
                                 TreeBatch **tree_batch, rk_message *message) {
  const rk_status status = ref_prepare_networks(backend, net, options->precision, message);
  if (status != RK_OK) return status;
  RefTreeBatch *const self = malloc(sizeof *self);
  if (!self) return out_of_memory(message);
  const int threads = ((RefBackend *)backend)->threads;
  const size_t nodes =
      (options->memory > 0 ? options->memory : fit_budget(DEFAULT_MEMORY)) / NODE_BYTES + 2;
  const size_t fitting = least(options->trees > 0 ? options->trees : 4 * (size_t)threads,
                               nodes / (options->nodes > 0 ? options->nodes : 2));
  const size_t trees = most(least(fitting, max_trees), 1);
  const uint32_t leaves = options->leaves > 0 ? options->leaves : threads;
  const uint32_t batch = leaves + 4 * threads;
  *self = (RefTreeBatch){{trees, batch, leaves},
                         net,
                         *options,
                         threads,
                         (uint32_t)least(nodes / trees + 1, RK_MAX_NODES),
                         calloc(trees, sizeof(RefTree)),
                         calloc(trees + (size_t)batch * MAX_PLAYOUTS_PER_LEAF, sizeof(RefLeaf))};
  if (!self->trees || !self->leaves) {
    close_tree_batch(&self->base);
    return out_of_memory(message);
  }
  *tree_batch = &self->base;
  return RK_OK;
}

// Puts a leaf's new node in its tree. False if there is no memory.
static bool attach(RefLeaf *leaf) {
  RefTree *const tree = leaf->tree;
  if (!GROW(tree->nodes, tree->capacity, tree->state.nodes + 1)) {
    free(leaf->node);
    return false;
  }
  tree->nodes[tree->state.nodes++] = *(leaf->edge ? &leaf->edge->child : &tree->root) = leaf->node;
  tree->state.overflow |= leaf->overflow;
  if (!leaf->edge) tree->state.outcome = (uint8_t)leaf->outcome;
  return ref_index_node(tree, leaf->node);
}

// Expands and evaluates those of `self->leaves` that have no node yet, and then backs them all up.
static rk_status visit_leaves(RefTreeBatch *self, size_t count, rk_message *message) {
  RefLeaf *const leaves = self->leaves;
  bool fine = true;
#pragma omp parallel for schedule(dynamic) reduction(&& : fine) num_threads(self->threads)
  for (size_t i = 0; i < count; i++)
    if (!leaves[i].node)
      fine = ref_expand_leaf(&leaves[i], self->net, &self->options, &self->base) && fine;
  for (size_t i = 0; i < count; i++)
    if (leaves[i].is_new) fine = attach(&leaves[i]) && fine;
  if (!fine) return out_of_memory(message);

  for (size_t i = 0; i < count; i++) {
    self->base.evaluations += leaves[i].evaluated;
    if (leaves[i].edge || leaves[i].node->edge_count > 0) ref_back_up(&leaves[i]);
  }
  for (size_t i = 0; i < count; i++)
    if (leaves[i].is_new) ref_propagate_mate(leaves[i].node);
  for (size_t i = 0; self->base.parameters.draw_bounds && i < count; i++)
    if (leaves[i].is_new) ref_propagate_bounds(leaves[i].node);
  return RK_OK;
}

static TreeState state_of(const RefTreeBatch *self, const RefTree *tree) {
  TreeState state = tree->state;
  state.visits = (uint32_t)tree->root->visits;
  state.free_leaves = self->capacity - state.nodes;
  state.fullness = (float)state.nodes / (float)self->capacity;
  state.move_count = (uint16_t)tree->root->edge_count;
  state.solved = true;
  for (int i = 0; i < tree->root->edge_count; i++)
    if (ref_edge_mate(&tree->root->edges[i]) == 0) state.solved = false;
  return state;
}

static rk_status set_roots(TreeBatch *tree_batch, const rk_game *const *games, size_t count,
                           TreeState *states, rk_message *message) {
  RefTreeBatch *const self = (RefTreeBatch *)tree_batch;
  rk_status status = RK_OK;
  for (size_t i = 0; status == RK_OK && i < count; i++) {
    clear_tree(&self->trees[i]);
    self->leaves[i] = (RefLeaf){&self->trees[i]};
    status = rk_game_copy(games[i], &self->trees[i].game, message);
  }
  if (status == RK_OK) status = visit_leaves(self, count, message);
  for (size_t i = 0; status == RK_OK && i < count; i++) states[i] = state_of(self, &self->trees[i]);
  return status;
}

// The node after moves[first..end), if it exists and has been searched.
static RefNode *find_subtree(RefNode *node, const rk_move *moves, size_t first, size_t end) {
  for (size_t ply = first; ply < end && node; ply++) {
    const RefEdge *edge = node->edges;
    if (node->edge_count == 0) return NULL;
    while (edge->move != moves[ply]) edge++;
    node = edge->child;
  }
  return node && node->edge_count > 0 && node->visits > 1 ? node : NULL;
}

// Makes one of a tree's nodes its root, and frees those that are not below it. False if there is no
// memory.
static bool move_root(RefTree *tree, RefNode *root) {
  tdestroy(tree->index, leave_node);
  tree->index = NULL;
  tree->root = root;
  root->parent = NULL;
  ref_forget_stale_draws(root, 0);
  // Going from the youngest to the oldest, no node is freed before its descendants.
  for (uint32_t i = tree->state.nodes; i-- > 0;) {
    const RefNode *top = tree->nodes[i];
    while (top->parent) top = top->parent;
    if (top != root) free(tree->nodes[i]), tree->nodes[i] = NULL;
  }
  uint32_t kept = 0;
  for (uint32_t i = 0; i < tree->state.nodes; i++)
    if (tree->nodes[i]) tree->nodes[kept++] = tree->nodes[i];
  tree->state.nodes = kept;
  for (uint32_t i = 0; i < kept; i++)
    if (!ref_index_node(tree, tree->nodes[i])) return false;
  return true;
}

static rk_status reuse_tree(TreeBatch *tree_batch, const rk_game *game, size_t plies,
                            TreeState *state, rk_message *message) {
  RefTreeBatch *const self = (RefTreeBatch *)tree_batch;
  RefTree *const tree = self->trees;
  RefNode *const root = find_subtree(tree->root, game->moves, game->length - plies, game->length);
  if (!root) return set_roots(tree_batch, &game, 1, state, message);
  if (!move_root(tree, root)) return out_of_memory(message);
  RefTree kept = *tree;
  *tree = (RefTree){0};
  const rk_status status = set_roots(tree_batch, &game, 1, state, message);

  // The new tree gives the kept one its game and its outcome, and is then dropped.
  RefTree made = *tree;
  rk_game *const old_game = kept.game;
  kept.game = made.game, made.game = old_game;
  kept.state = (TreeState){
      .nodes = kept.state.nodes, .outcome = made.state.outcome, .overflow = made.state.overflow};
  kept.candidates.count = 0;
  clear_tree(&made);
  *tree = kept;
  *state = state_of(self, tree);
  return status;
}

static rk_status run_step(TreeBatch *tree_batch, const Quota *quotas, size_t count,
                          TreeState *states, rk_message *message) {
  RefTreeBatch *const self = (RefTreeBatch *)tree_batch;
  size_t leaves = 0;
  for (size_t i = 0; i < count; i++)
    leaves += ref_select(&self->trees[quotas[i].tree], quotas[i], cpuct_fixed_point(&self->options),
                         &tree_batch->parameters, self->leaves + leaves);
  const rk_status status = visit_leaves(self, leaves, message);
  for (size_t i = 0; i < count; i++)
    states[quotas[i].tree] = state_of(self, &self->trees[quotas[i].tree]);
  return status;
}

static MoveStats stats_of(const RefNode *node, const RefEdge *edge) {
  const RefNode *const child = edge->child;
  const bool drawn = child && child->mate == 0 && child->cannot_win && child->cannot_lose;
  return (MoveStats){child ? (uint32_t)child->visits : 0,
                     (int32_t)(child ? -ref_bounded_value(child, 1) : node->value / node->visits),
                     (int32_t)(drawn   ? SEARCH_ONE
                               : child ? child->draws / child->visits
                                       : node->draws / node->visits),
                     (int16_t)ref_edge_mate(edge),
                     edge->move,
                     .prior = (uint16_t)edge->prior};
}

// log2(visits), interpolated linearly between powers of two, plus a multiple of the value. A double
// holds both exactly.
static double weighted_visits(const MoveStats *move, const MoveOrder *order) {
  if (move->visits == 0) return -INFINITY;
  int exponent;
  const double fraction = frexp(move->visits, &exponent);
  return exponent + 2 * fraction +
         (double)order->choice_weighting / SEARCH_ONE * move->value / SEARCH_ONE;
}

// These two put the better move first.
static int by_policy(const void *first, const void *second, void *unused) {
  (void)unused;
  const MoveStats *const a = first, *const b = second;
  return a->prior != b->prior ? b->prior - a->prior : b->move - a->move;
}

static int by_result(const void *first, const void *second, void *order) {
  const MoveStats *const a = first, *const b = second;
  const int a_sign = (a->mate > 0) - (a->mate < 0), b_sign = (b->mate > 0) - (b->mate < 0);
  if (a_sign != b_sign) return b_sign - a_sign;
  if (a->mate != b->mate) return a->mate - b->mate;
  const double a_visits = weighted_visits(a, order), b_visits = weighted_visits(b, order);
  if (a_visits != b_visits) return a_visits > b_visits ? -1 : 1;
  return a->value != b->value ? b->value - a->value : by_policy(a, b, NULL);
}

// A line ends where the best move has neither a visit nor a mate.
static void write_line(const RefNode *node, rk_move move, MoveOrder order, Variation line) {
  for (int length = 0; length < RK_MAX_LINE; length++) {
    line[length] = move;
    if (move == 0) continue;
    const RefEdge *edge = node->edges;
    while (edge->move != move) edge++;
    node = edge->child;
    MoveStats best = {0};
    for (int i = 0; node && i < node->edge_count; i++) {
      const MoveStats next = stats_of(node, &node->edges[i]);
      if (i == 0 || by_result(&next, &best, &order) < 0) best = next;
    }
    move = best.visits > 0 || best.mate != 0 ? best.move : 0;
  }
}

static rk_status read_root_moves(TreeBatch *tree_batch, const RootRange *ranges, size_t count,
                                 MoveStats *move_stats, Variation *lines, rk_message *message) {
  const RefTreeBatch *const self = (RefTreeBatch *)tree_batch;
  for (size_t i = 0; i < count; i++) {
    const RefTree *const tree = &self->trees[i];
    const RefBoard board = ref_last_board(tree->game);
    float planes[INPUT_PLANES][64];
    const int transform =
        ref_planes(tree->game, self->net ? self->net->input_format : 1, RK_HISTORY_NO, planes);
    if (transform == REF_NONE) return out_of_memory(message);
    MoveStats *const own = move_stats + ranges[i].first_move;
    for (int j = 0; j < tree->root->edge_count; j++) {
      own[j] = stats_of(tree->root, &tree->root->edges[j]);
      own[j].index = (uint16_t)ref_policy_index(&board, transform, ref_move(own[j].move));
    }
    MoveOrder order = ranges[i].order;
    qsort_r(own, ranges[i].move_count, sizeof *own, order.by_policy ? by_policy : by_result,
            &order);
    for (uint32_t j = 0; j < ranges[i].line_count; j++)
      write_line(tree->root, own[j].move, order, lines[ranges[i].first_line + j]);
  }
  return RK_OK;
}

static rk_status set_root_priors(TreeBatch *tree_batch, const RootRange *ranges, size_t count,
                                 const MoveStats *move_stats, TreeState *states,
                                 rk_message *message) {
  (void)message;
  const RefTreeBatch *const self = (RefTreeBatch *)tree_batch;
  for (size_t i = 0; i < count; i++) {
    RefNode *const root = self->trees[i].root;
    root->edge_count = (int)ranges[i].move_count;
    for (int j = 0; j < root->edge_count; j++) {
      const MoveStats stats = move_stats[ranges[i].first_move + j];
      root->edges[j] = (RefEdge){stats.move, stats.prior, stats.mate};
    }
    states[i] = state_of(self, &self->trees[i]);
  }
  return RK_OK;
}

static rk_status set_candidates(TreeBatch *tree_batch, const Candidates *candidates, size_t count,
                                rk_message *message) {
  (void)message;
  for (size_t i = 0; i < count; i++)
    ((RefTreeBatch *)tree_batch)->trees[i].candidates = candidates[i];
  return RK_OK;
}

const SearchOperations ref_search = {open_tree_batch, set_roots,       reuse_tree,
                                     run_step,        read_root_moves, set_root_priors,
                                     set_candidates,  close_tree_batch};

// PUCT selection with virtual loss, and backup.
#include <math.h>
#include <stdlib.h>

#include "cpu_ref/tree.h"

static int64_t floor_root(int64_t number) { return (int64_t)sqrt((double)number); }

// The growth of cpuct: 256 log2(1 + visits / 32768), interpolated linearly between powers of two.
static int64_t cpuct_growth(int64_t visits) {
  int64_t power = 32768, doublings = 0;
  while (2 * power <= visits + 32768) power *= 2, doublings++;
  return 256 * doublings + 256 * (visits + 32768 - power) / power;
}

// The moves-left term of a visited move, in units of 2^-24.
static int64_t length_bonus(const RefNode *node, const RefNode *child,
                            const SearchParameters *parameters) {
  const int64_t q = node->value / node->visits, threshold = parameters->moves_left_threshold;
  if (llabs(q) <= threshold) return 0;
  const int64_t most =
      (llabs(q) - threshold) * parameters->moves_left_effect * 256 / (SEARCH_ONE - threshold);
  const int64_t range = 16 * (int64_t)PLY;
  int64_t longer = child->moves_left / child->visits + PLY - node->moves_left / node->visits;
  if (longer > range) longer = range;
  if (longer < -range) longer = -range;
  return (q > 0 ? -longer : longer) * most / range;
}

// First-play urgency: the Q of a node's unvisited moves, in units of 2^-24.
static int64_t first_play_urgency(const RefNode *node, const SearchParameters *parameters) {
  int64_t visited_policy = 0;
  for (int i = 0; i < node->edge_count; i++)
    if (node->edges[i].child || node->edges[i].mate) visited_policy += node->edges[i].prior;
  return node->value * 256 / node->visits -
         parameters->fpu_reduction * floor_root(visited_policy * 65536) / 256;
}

// A move's PUCT score, in the same units.
static int64_t puct_score(const RefNode *node, const RefEdge *edge, int64_t urgency,
                          int64_t exploration, const SearchParameters *parameters) {
  const int64_t q = edge->child ? length_bonus(node, edge->child, parameters) -
                                      ref_bounded_value(edge->child, 256)
                                : urgency;
  const int64_t n = node->visits > 1 ? node->visits - 1 : 1;
  const int64_t c = exploration + cpuct_growth(n) * parameters->cpuct_growth / SEARCH_ONE;
  const int64_t visits = (edge->child ? edge->child->visits : 0) + edge->in_flight;
  const int64_t u_numerator = edge->prior * (c * floor_root(n * 65536) / 256) -
                              edge->in_flight * parameters->virtual_loss * 256;
  const int64_t u = u_numerator >= 0 ? u_numerator / (1 + visits)
                                     : -((visits - u_numerator) / (1 + visits)); // rounded down
  const int64_t highest = (124 << 24) - 1;
  return q + u < highest ? q + u : highest;
}

static int64_t candidate_score(const Candidates *candidates, const RefEdge *edge) {
  const int64_t visits = (edge->child ? edge->child->visits : 0) + edge->in_flight;
  for (int i = 0; i < candidates->count; i++)
    if (candidates->moves[i] == edge->move) return (1 << 30) / (1 + visits);
  return 0;
}

static RefEdge *best_edge(const RefTree *tree, RefNode *node, int64_t exploration,
                          const SearchParameters *parameters) {
  const int64_t urgency = first_play_urgency(node, parameters);
  bool halving = false;
  for (int i = 0; node == tree->root && i < node->edge_count; i++)
    halving |=
        !ref_edge_mate(&node->edges[i]) && candidate_score(&tree->candidates, &node->edges[i]);
  RefEdge *best = NULL;
  int64_t best_score = 0;
  for (RefEdge *edge = node->edges; edge < node->edges + node->edge_count; edge++) {
    if (ref_edge_mate(edge) != 0) continue;
    const int64_t score = halving ? candidate_score(&tree->candidates, edge)
                                  : puct_score(node, edge, urgency, exploration, parameters);
    if (!best || score > best_score || (score == best_score && edge->move > best->move))
      best = edge, best_score = score;
  }
  return best;
}

static void clear_in_flight(RefNode *node) { // NOLINT(misc-no-recursion)
  for (RefEdge *edge = node->edges; edge < node->edges + node->edge_count; edge++) {
    if (edge->in_flight > 0 && edge->child) clear_in_flight(edge->child);
    edge->in_flight = 0;
  }
}

int ref_select(RefTree *tree, Quota quota, int64_t exploration, const SearchParameters *parameters,
               RefLeaf *leaves) {
  int count = 0;
  for (int playout = 0, found = 0; playout < quota.playouts && found < quota.leaves; playout++) {
    RefLeaf leaf = {tree, .node = tree->root};
    bool collides;
    do {
      leaf.parent = leaf.node;
      leaf.edge = best_edge(tree, leaf.parent, exploration, parameters);
      // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an open node has a move
      const int64_t earlier = leaf.edge->in_flight++, growth = parameters->subtree_growth;
      leaf.node = leaf.edge->child;
      collides =
          leaf.node ? growth > 0 && earlier * SEARCH_ONE > leaf.node->visits * growth : earlier > 0;
    } while (!collides && leaf.node && !(leaf.node->cannot_win && leaf.node->cannot_lose));
    if (collides) continue;
    if (leaf.node)
      leaf.draw = SEARCH_ONE;
    else
      found++;
    leaves[count++] = leaf;
  }
  clear_in_flight(tree->root);
  return count;
}

void ref_back_up(const RefLeaf *leaf) {
  int64_t value = leaf->value;
  uint32_t depth = 0;
  leaf->node->revisits += !leaf->is_new;
  for (RefNode *node = leaf->node; node; node = node->parent, value = -value) {
    node->visits++;
    node->value += value;
    node->draws += leaf->draw;
    node->moves_left += leaf->moves_left + (int64_t)depth * PLY;
    depth += node->parent != NULL;
  }
  TreeState *const state = &leaf->tree->state;
  state->depth_sum += depth;
  if (depth > state->greatest_depth) state->greatest_depth = depth;
}

// The terms of a child's PUCT score, in fixed-point arithmetic.
//
//   score = Q + (cpuct * P * sqrt(N) - virtual_loss * in_flight) / (1 + n + in_flight)
//
// Q is the child's mean value, or the first-play urgency (FPU) if it has no visit. P is its prior,
// n its visits, N the visits of all the children, and in_flight the earlier playouts of this step
// that took it. An in-flight visit thus counts as one whose value is virtual_loss below the child's
// Q.
#pragma once

#include "offload/platform/simt/bits.h"
#include "offload/search/arithmetic.h"
#include "offload/search/kernels.h"

// Scores have 24 fractional bits. They are offset by 4.0, so that they are always positive, and a
// larger one than MAX_SCORE counts as that.
enum { SCORE_SCALE = 256, SCORE_ZERO = 4 * SEARCH_ONE * SCORE_SCALE, MAX_SCORE = INT32_MAX };

// A difference in moves left counts up to this much.
enum { MOVES_LEFT_RANGE = 16 * PLY };

// A child's score as a function of in_flight: q + u_numerator / (1 + visits + in_flight). This is
// the formula above, rearranged so that in_flight appears only once:
//
//   q           = Q - virtual_loss
//   u_numerator = cpuct * P * sqrt(N) + virtual_loss * (1 + visits)
typedef struct {
  uint64_t u_numerator;
  uint32_t q, visits, move;
} ChildScore;

// The terms of PUCT that all the children of one node share.
typedef struct {
  const Node *nodes;
  const Edge *edges;
  int count;
  uint32_t fpu_value;        // the Q of a child with no visit
  uint32_t exploration_term; // cpuct * sqrt(N), in units of 1/256
  uint32_t virtual_loss;
  int32_t length_weight; // added to the Q of a child whose games are MOVES_LEFT_RANGE shorter
  int32_t moves_left;    // the node's own mean, if that weight is not 0
  const Candidates *candidates; // at the root under sequential halving; otherwise NULL
} PuctNode;

// cpuct grows with the visits, as in AlphaZero and Lc0: cpuct_init + growth log2(1 + visits /
// 32768), in units of 1/256. The logarithm is interpolated linearly between powers of two.
INLINE uint32_t cpuct_at(const StepInput *input, uint32_t visits) {
  const uint32_t offset_visits = visits + (1 << 15);
  const int power = highest_bit(offset_visits);
  const uint64_t logarithm = (uint32_t)(power - 16) * 256 + (offset_visits >> (power - 8));
  return input->cpuct_init + (uint32_t)(logarithm * input->parameters.cpuct_growth / SEARCH_ONE);
}

// Q for the node's own side to move, in the units of a score.
INLINE int32_t mean_value(const Node *node) {
  return signed_divide(node->value * SCORE_SCALE, node->visits);
}

// A side that is nearly sure to win prefers short games, and one that is nearly sure to lose
// prefers long ones. The weight rises from 0 at the threshold to the whole effect at a Q of 1.
INLINE int32_t length_weight(int32_t q, const SearchParameters *parameters) {
  const int32_t threshold = (int32_t)parameters->moves_left_threshold;
  const int32_t excess = (q < 0 ? -q : q) - threshold;
  if (excess <= 0 || parameters->moves_left_effect == 0) return 0;
  const int32_t weight = (int32_t)divide(
      (uint64_t)excess * parameters->moves_left_effect * SCORE_SCALE, SEARCH_ONE - threshold);
  return q < 0 ? -weight : weight;
}

// FPU is Lc0's "reduction" strategy: the parent's Q - reduction * sqrt(visited children's priors).
// All the lanes take part.
INLINE PuctNode puct_node(const Tree *tree, const Node *node, const StepInput *input) {
  const Edge *const edges = tree->edges + node->first_edge;
  const int count = node->edge_count;
  const int32_t value = mean_value(node);
  const uint32_t visits = node->visits, child_visits = visits > 1 ? visits - 1 : 1;
  uint32_t visited_policy = 0;
  NO_UNROLL
  for (int i = lane_index(); i < count; i += LANES) {
    const Edge edge = edges[i];
    visited_policy += edge.child == NO_CHILD ? 0 : edge.prior;
  }
  const uint64_t reduction = (uint64_t)input->parameters.fpu_reduction *
                             square_root((uint64_t)warp_sum_32(visited_policy) * SEARCH_ONE) /
                             (SEARCH_ONE / SCORE_SCALE);
  const uint64_t exploration =
      (uint64_t)cpuct_at(input, child_visits) * square_root((uint64_t)child_visits << 16);
  const int32_t weight = length_weight(value / SCORE_SCALE, &input->parameters);
  return (PuctNode){tree->nodes,
                    edges,
                    count,
                    SCORE_ZERO + value - (uint32_t)reduction,
                    (uint32_t)(exploration >> 8),
                    input->parameters.virtual_loss * SCORE_SCALE,
                    weight,
                    weight != 0 ? (int32_t)divide(node->moves_left, visits) : 0};
}

// What the moves-left head adds to the Q of a child that has a visit.
INLINE int32_t length_bonus(const PuctNode *parent, const Node *child) {
  if (parent->length_weight == 0) return 0;
  const int32_t saved =
      parent->moves_left - PLY - (int32_t)divide(child->moves_left, child->visits);
  const int32_t counted = saved < -MOVES_LEFT_RANGE  ? -MOVES_LEFT_RANGE
                          : saved > MOVES_LEFT_RANGE ? MOVES_LEFT_RANGE
                                                     : saved;
  return counted * parent->length_weight / MOVES_LEFT_RANGE;
}

INLINE bool is_candidate(const Candidates *candidates, rk_move move) {
  bool found = false;
  NO_UNROLL
  for (int i = 0; i < candidates->count; i++) found |= candidates->moves[i] == move;
  return found;
}

// Whether any candidate has no proven mate. All the lanes take part.
INLINE bool has_open_candidate(const PuctNode *root, const Candidates *candidates) {
  uint32_t open = 0;
  NO_UNROLL
  for (int i = lane_index(); i < root->count; i += LANES) {
    const Edge edge = root->edges[i];
    open += edge_mate(root->nodes, edge) == 0 && is_candidate(candidates, edge.move);
  }
  return warp_sum_32(open) > 0;
}

// Sequential halving gives all candidates the same Q and a large, equal U, so that the least
// visited comes first.
INLINE ChildScore candidate_score(const Candidates *candidates, rk_move move, uint32_t visits) {
  return (ChildScore){is_candidate(candidates, move) ? 1 << 30 : 0, SCORE_ZERO, visits, move};
}

// A move with a proven mate, or an index past the last move, scores 0 and is never selected. Such a
// move, like an unvisited one, reads the root in place of a child, so that no load needs a branch.
INLINE ChildScore child_score(const PuctNode *parent, int index) {
  const Edge edge = parent->edges[index < parent->count ? index : 0];
  const bool visited = has_node(edge);
  const Node *const child = &parent->nodes[visited ? edge.child : 0];
  const int32_t value = within_bounds(child, mean_value(child)), mate = child->mate;
  const uint32_t visits = visited * child->visits;
  if (index >= parent->count || (visited ? mate != 0 : edge.child != NO_CHILD))
    return (ChildScore){0};
  if (parent->candidates) return candidate_score(parent->candidates, edge.move, visits);
  const uint32_t q =
      visited ? (uint32_t)(SCORE_ZERO - value + length_bonus(parent, child)) : parent->fpu_value;
  return (ChildScore){(uint64_t)edge.prior * parent->exploration_term +
                          (uint64_t)parent->virtual_loss * (1 + visits),
                      q - parent->virtual_loss, visits, edge.move};
}

// The child's score when `in_flight` earlier playouts have taken it.
INLINE uint32_t score_at(ChildScore child, uint32_t in_flight) {
  const uint32_t score = child.q + divide(child.u_numerator, 1 + child.visits + in_flight);
  return score < MAX_SCORE ? score : MAX_SCORE;
}

// The inverse of score_at: how many playouts can take the child before its score falls below
// `score`, up to `cap`. That is u_numerator / gap - visits, where gap is the U that the score
// needs.
INLINE uint32_t visits_until_below(ChildScore child, uint32_t score, uint32_t cap) {
  const uint32_t gap = score - child.q;
  const int64_t rest = (int64_t)(child.u_numerator - (uint64_t)gap * child.visits);
  const uint32_t visits = small_quotient(rest, gap, cap);
  return score <= child.q ? cap : score > MAX_SCORE ? 0 : visits;
}

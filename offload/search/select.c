// Selection: a playout walks from the root to a leaf, and at each node takes the child with the
// highest PUCT score (puct.h). Of equal scores, the highest move's comes first.
//
// The result is defined as if a step's playouts ran one after another. In fact they all run at
// once, and none writes to the tree. That works because a child's score never rises with in_flight.
// List every child's scores for in_flight = 0, 1, 2 and so on, and sort them all: the playout that
// reaches a node after k others takes the child that owns entry k, counting from 0. That child's
// entries before k are the earlier playouts that went the same way, which is k for the next node.
// Each playout finds entry k by bisection on the score, without making the list.
//
// One warp runs one playout. At a node, lane l owns children l, l + LANES, l + 2 LANES and so on,
// and warp reductions combine the lanes' results. No team memory is used.
#include "offload/search/puct.h"

// The children that this lane owns. All lanes have the same `count`, since a child past a node's
// last one has the score 0.
typedef struct {
  ChildScore *scores;
  int count;
} Children;

INLINE uint32_t max_32(uint32_t a, uint32_t b) { return a > b ? a : b; }
INLINE uint64_t max_64(uint64_t a, uint64_t b) { return a > b ? a : b; }

// A selected child: its index among the node's edges, and how many earlier playouts of this step
// took it.
typedef struct {
  uint32_t index, in_flight;
} Choice;

// The highest key is that of the highest score, and then of the highest move. Its low bits carry
// the child's index.
enum { INDEX_BITS = 16, INDEX_MASK = (1 << INDEX_BITS) - 1 };

INLINE uint64_t key_of(Children own, int i, uint32_t in_flight) {
  return (uint64_t)score_at(own.scores[i], in_flight) << 32 | own.scores[i].move << INDEX_BITS |
         (uint32_t)(i * LANES + lane_index());
}

// Finds a score `high` that exactly `*above` entries reach, with *above <= earlier. Either that is
// `earlier` itself, or entry `earlier` has the score high - 1. `highest` is that of entry 0.
INLINE uint32_t bisect_scores(Children own, uint32_t earlier, uint32_t highest, uint32_t *above) {
  uint32_t low = 0, high = highest + 1; // more than `earlier` entries reach `low`
  for (int i = 0; i < own.count; i++) low = max_32(low, score_at(own.scores[i], earlier));
  low = warp_max_32(low);
  *above = 0;
  // The first probe is just above `low`, which ends the loop if one child takes every playout.
  for (uint32_t probe = low + 1; *above < earlier && probe < high;
       probe = low + (high - low + 1) / 2) {
    uint32_t count = 0;
    for (int i = 0; i < own.count; i++)
      count += visits_until_below(own.scores[i], probe, earlier + 1);
    count = warp_sum_32(count);
    if (count > earlier)
      low = probe;
    else
      high = probe, *above = count;
  }
  return high;
}

// A child's first entry below some score, and how many of its entries are just one below that.
typedef struct {
  uint64_t key;
  uint32_t in_flight, repeats;
} Entry;

// Of the children's first entries below the score `high`, the one with the highest key below
// `limit`. Every lane gets it. No child may have `cap` entries that reach `high`.
INLINE Entry best_below(Children own, uint32_t high, uint64_t limit, uint32_t cap) {
  Entry best = {0};
  for (int i = 0; i < own.count; i++) {
    const uint32_t in_flight = visits_until_below(own.scores[i], high, cap);
    const Entry entry = {key_of(own, i, in_flight), in_flight,
                         visits_until_below(own.scores[i], high - 1, cap) - in_flight};
    if (entry.key > best.key && entry.key < limit) best = entry;
  }
  const uint64_t key = warp_max_64(best.key);
  return (Entry){key, warp_max_32(best.key == key ? best.in_flight : 0),
                 warp_max_32(best.key == key ? best.repeats : 0)};
}

// The child that a playout takes if `earlier` playouts of this step reached the node before it.
// With none, this is the ordinary PUCT argmax.
INLINE Choice select_among(const PuctNode *parent, Children own, uint32_t earlier) {
  for (int i = 0; i < own.count; i++) own.scores[i] = child_score(parent, i * LANES + lane_index());
  uint64_t first = 0;
  for (int i = 0; i < own.count; i++) first = max_64(first, key_of(own, i, 0));
  first = warp_max_64(first);
  if (earlier == 0) return (Choice){first & INDEX_MASK, 0};

  uint32_t above;
  const uint32_t high = bisect_scores(own, earlier, (uint32_t)(first >> 32), &above);
  // This goes round again only where children have equal scores, once for each that comes first.
  for (uint64_t limit = UINT64_MAX;;) {
    const Entry best = best_below(own, high, limit, earlier + 1);
    if (above == earlier || above + best.repeats > earlier)
      return (Choice){best.key & INDEX_MASK, best.in_flight + earlier - above};
    limit = best.key, above += best.repeats;
  }
}

// On a GPU nearly every node has one or two children for each lane. With those counts as constants,
// the scores stay in registers.
INLINE Choice select_child(const PuctNode *parent, uint32_t earlier) {
  ChildScore one[1], two[2], any[(MAX_MOVES + LANES - 1) / LANES];
  const int count = (parent->count + LANES - 1) / LANES;
  if (LANES > 1 && count == 1) return select_among(parent, (Children){one, 1}, earlier);
  if (LANES > 1 && count == 2) return select_among(parent, (Children){two, 2}, earlier);
  return select_among(parent, (Children){any, count}, earlier);
}

// Walks from the root to an unvisited edge, or to a node that is drawn. Only the first playout to
// reach an unvisited edge may expand it: a later one is a collision. So is a playout that would
// grow a subtree by more than the share of its visits that one step may add.
INLINE Playout select_leaf(const Tree *trees, uint32_t tree_index, uint32_t earlier,
                           const StepInput *input) {
  const Tree *const tree = &trees[tree_index];
  const uint64_t growth = input->parameters.subtree_growth;
  for (uint32_t at = 0;;) {
    PuctNode parent = puct_node(tree, &tree->nodes[at], input);
    if (at == 0 && input->candidates && has_open_candidate(&parent, &input->candidates[tree_index]))
      parent.candidates = &input->candidates[tree_index];
    const Choice choice = select_child(&parent, earlier);
    const uint32_t child = parent.edges[choice.index].child;
    earlier = choice.in_flight;
    if (child == NO_CHILD)
      return (Playout){at, (uint16_t)choice.index, earlier == 0 ? NEW_LEAF : COLLISION};
    at = child;
    if (growth > 0 && earlier > tree->nodes[at].visits * growth / SEARCH_ONE)
      return (Playout){.end = COLLISION};
    if (tree->nodes[at].bounds == PROVEN_DRAW) return (Playout){at, 0, DRAWN_LEAF};
  }
}

// Item i is playout i % stride of the tree of quota i / stride. Those past a quota's own number of
// playouts are padding, and are written as collisions.
void select_leaves(const Device *device, const Tree *trees, const Batch *batch, uint32_t count) {
  TIMED_KERNEL(device);
  const uint32_t blocks = warp_blocks(count);
#pragma omp target teams distribute LAUNCH(device, blocks, 4) is_device_ptr(trees, batch)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    EACH_WARP_ITEM(i, block, count) {
      const uint32_t stride = batch->input->stride, earlier = i % stride;
      const Quota quota = batch->input->quotas[i / stride];
      Playout playout = {.end = COLLISION};
      if (earlier < quota.playouts) playout = select_leaf(trees, quota.tree, earlier, batch->input);
      if (lane_index() == 0) batch->playouts[i] = playout;
    }
  }
}

// Expansion: makes the new nodes, detects the end of the game, and writes the network's input. One
// warp makes one node. Lane 0 does the serial work (move generation and allocation). All the lanes
// share out the node's edges, and the search for repetitions in the game before the root.
#include "offload/chess/outcome.h"
#include "offload/endgames/lookup.h"
#include "offload/net/history.h"
#include "offload/search/transpositions.h"

// Two counts of a position's earlier occurrences. For Lc0's repetition plane, any en passant square
// makes a position different. For the threefold rule, it does only if the capture is legal.
typedef struct {
  uint32_t for_network, for_rules;
  uint32_t cycle; // the half-moves back to the last occurrence within the tree, or 0
} Repeats;

INLINE void compare_boards(Repeats *repeats, Board earlier, Board now) {
  repeats->for_network += same_board(earlier, now);
  repeats->for_rules += same_board(drop_illegal_en_passant(earlier), now);
}

// Counts the earlier occurrences of a position at this depth in the tree. Its ancestors are a
// linked list, which every lane follows. The positions before the root are an array, which the
// lanes share out.
INLINE Repeats count_repeats(const GamePosition *now, int depth) {
  Repeats in_tree = {0}, in_game = {0};
  const GamePosition *earlier = now->previous;
  int back = 1;
  for (; back <= depth && back <= now->reversible_plies; back++, earlier = earlier->previous) {
    if (back % 2 == 0) compare_boards(&in_tree, earlier->board, now->board);
    if (in_tree.for_rules > 0 && in_tree.cycle == 0) in_tree.cycle = back;
  }
  for (int more = back % 2 + 2 * lane_index(); back + more <= now->reversible_plies;
       more += 2 * LANES)
    compare_boards(&in_game, earlier[-more].board, now->board);
  return (Repeats){in_tree.for_network + warp_sum_32(in_game.for_network),
                   in_tree.for_rules + warp_sum_32(in_game.for_rules), in_tree.cycle};
}

// Writes a node's edges, one lane a move, and tests each move for checkmate. `twin` has the edges
// of a transposition, whose priors they take, or is NULL. Returns whether any mates.
INLINE bool write_edges(const GamePosition *now, const uint16_t *moves, uint32_t count,
                        const Edge *twin, Edge *edges) {
  uint32_t mates = 0;
  for (uint32_t i = lane_index(); i < count; i += LANES) {
    const Board next = play(now->board, moves[i]);
    const int mate = in_check(next) && count_moves(next) == 0;
    edges[i] = (Edge){child_for_mate(mate), public_move(now->board, now->black, moves[i]),
                      twin ? twin[i].prior : 0};
    mates += mate;
  }
  return warp_sum_32(mates) > 0;
}

INLINE LeafValue drawn_value(void) { return (LeafValue){0, SEARCH_ONE, 0}; }

// What the search has found below a transposition so far.
INLINE LeafValue mean_of(const Node *twin) {
  return (LeafValue){(int32_t)(twin->value / twin->visits), (uint32_t)(twin->draws / twin->visits),
                     (uint32_t)(twin->moves_left / twin->visits)};
}

typedef uint16_t MoveList[MAX_MOVES];

// Allocates and fills the node of a position, and writes the visit of playout `item`. The node
// joins the minibatch unless its result is known or the tree has the position already; a drawn
// root that has moves joins too. `moves` is this warp's scratch list in team memory.
INLINE uint32_t add_node(Tree *trees, const Batch *batch, uint32_t item, GamePosition now,
                         int depth, MoveList moves) {
  StepInput *const input = batch->input;
  const uint32_t tree_index = input->quotas[item / input->stride].tree;
  Tree *const tree = &trees[tree_index];
  const bool is_lane_0 = lane_index() == 0;
  const Repeats repeats = count_repeats(&now, depth);
  now.repeated = repeats.for_network > 0;
  warp_barrier();
  uint32_t count = shuffle(is_lane_0 ? list_moves(now.board, moves) : 0, 0);
  const rk_outcome outcome = outcome_by_rules(now.board, now.clock, repeats.for_rules, count);
  const uint32_t cycle = outcome == RK_PLAYING && input->parameters.twofold ? repeats.cycle : 0;
  if ((outcome != RK_PLAYING || cycle > 0) && depth > 0) count = 0;
  const EndgameValue known =
      endgame_lookup(count > 0 && depth > 0 ? input->endgames : NULL, now.board, now.clock);
  const int known_mate = known.result == ENDGAME_WIN    ? known.mate_plies
                         : known.result == ENDGAME_LOSS ? -known.mate_plies
                                                        : 0;
  if (known.result != ENDGAME_NOT_FOUND) count = 0;
  const uint32_t twin = count > 0 && input->table_slots > 0
                            ? find_transposition(table_of(input, tree_index), tree->nodes, &now)
                            : NO_CHILD;
  const bool evaluated = count > 0 && twin == NO_CHILD;

  uint64_t place = 0;
  uint32_t row = 0, first_entry = 0;
  if (is_lane_0) place = atomic_add_64(&tree->used, node_with_edges(count));
  if (is_lane_0 && evaluated) {
    row = atomic_add_32(&input->leaves, 1);
    first_entry = atomic_add_32(&input->entries, count);
  }
  const uint32_t number = shuffle(nodes_in(place), 0), first_edge = shuffle(edges_in(place), 0);
  row = shuffle(row, 0);
  warp_barrier();
  for (uint32_t i = lane_index(); evaluated && i < count; i += LANES)
    batch->lists.moves[(size_t)row * MAX_MOVES + i] = moves[i];
  const bool mates = write_edges(
      &now, moves, count, twin == NO_CHILD ? NULL : tree->edges + tree->nodes[twin].first_edge,
      tree->edges + first_edge);
  if (!is_lane_0) return number;

  Node *const node = &tree->nodes[number];
  *node = (Node){now,
                 .first_edge = first_edge,
                 .serial = tree->next_serial + item % input->stride,
                 .edge_count = (uint16_t)count,
                 .depth = (uint16_t)depth,
                 .mate = (int16_t)(mates ? 1 : known_mate),
                 .bounds = count == 0 ? PROVEN_DRAW : 0,
                 .cycle = (uint8_t)cycle};
  if (depth == 0) tree->outcome = outcome;
  if (evaluated) {
    batch->visits[item] = (Visit){EVALUATED, number, row};
    batch->lists.spans[row] = (Span){first_entry, count};
    write_history(&node->position, batch->format, batch->fill, has_repeated_flag,
                  &batch->histories[row]);
  } else if (count > 0) {
    batch->visits[item] = (Visit){TRANSPOSED, number, .value = mean_of(&tree->nodes[twin])};
  } else {
    batch->visits[item] =
        (Visit){depth > 0 ? NEW_TERMINAL : DROPPED, number, .value = drawn_value()};
  }
  return number;
}

typedef MoveList MoveListForEach[WARP_ITEMS];

INLINE void init_root(Tree *trees, const Batch *batch, uint32_t quota, const GameRecord *game,
                      const rk_move *played, GamePosition *replayed, MoveList moves) {
  if (lane_index() == 0) {
    Tree *const tree = &trees[batch->input->quotas[quota].tree];
    *tree = (Tree){tree->nodes, tree->edges, tree->node_capacity, tree->edge_capacity};
    replay(game, played, replayed);
  }
  warp_barrier();
  for (uint32_t i = lane_index(); i < game->length; i += LANES)
    replayed[i].repeated = repeats_in_replay(&replayed[i]);
  // Copied first, because for AMD Clang 19 passes a structure in device memory by casting its
  // address to private memory. tools/check_amd.py finds such casts.
  const GamePosition root = replayed[game->length];
  add_node(trees, batch, quota, root, 0, moves);
}

void init_roots(const Device *device, Tree *trees, const Batch *batch, uint32_t quotas,
                const GameRecord *games, const rk_move *moves, GamePosition *replayed) {
  TIMED_KERNEL(device);
  const uint32_t blocks = warp_blocks(quotas);
#pragma omp target teams distribute LAUNCH(device, blocks, 2)                                      \
    is_device_ptr(trees, batch, games, moves, replayed)
  for (uint32_t block = 0; block < blocks; block++) {
    TEAM_VARIABLE(MoveListForEach, lists)
#pragma omp parallel num_threads(WHOLE_TEAM)
    EACH_WARP_ITEM(quota, block, quotas) {
      const uint32_t tree = batch->input->quotas[quota].tree, first = games[tree].first_move;
      init_root(trees, batch, quota, &games[tree], moves + first, replayed + first + tree,
                lists[quota % WARP_ITEMS]);
    }
  }
}

// Whether the playouts before number `order` have already found all the new leaves of their
// quota, so that this one is dropped.
INLINE bool is_surplus(const Playout *playouts, uint32_t order, uint32_t leaves) {
  if (order < leaves) return false;
  uint32_t found = 0;
  for (uint32_t i = lane_index(); i < order; i += LANES) found += playouts[i].end == NEW_LEAF;
  return warp_sum_32(found) >= leaves;
}

INLINE void expand_playout(Tree *trees, const Batch *batch, uint32_t item, MoveList moves) {
  const Playout playout = batch->playouts[item];
  const uint32_t stride = batch->input->stride, order = item % stride;
  const Quota quota = batch->input->quotas[item / stride];
  const bool dropped =
      playout.end == COLLISION || is_surplus(batch->playouts + item - order, order, quota.leaves);
  if (dropped || playout.end == DRAWN_LEAF) {
    if (lane_index() == 0)
      batch->visits[item] =
          (Visit){dropped ? DROPPED : OLD_DRAW, playout.node, .value = drawn_value()};
    return;
  }
  const Tree *const tree = &trees[quota.tree];
  const Node *const node = &tree->nodes[playout.node];
  Edge *const edge = &tree->edges[node->first_edge + playout.edge];
  const Move move = board_move(node->position.board, node->position.black, edge->move);
  const uint32_t child =
      add_node(trees, batch, item, position_after(&node->position, move), node->depth + 1, moves);
  if (lane_index() == 0) edge->child = child;
}

void expand_leaves(const Device *device, Tree *trees, const Batch *batch, uint32_t count) {
  TIMED_KERNEL(device);
  const uint32_t blocks = warp_blocks(count);
#pragma omp target teams distribute LAUNCH(device, blocks, 4) is_device_ptr(trees, batch)
  for (uint32_t block = 0; block < blocks; block++) {
    TEAM_VARIABLE(MoveListForEach, lists)
#pragma omp parallel num_threads(WHOLE_TEAM)
    EACH_WARP_ITEM(i, block, count) expand_playout(trees, batch, i, lists[i % WARP_ITEMS]);
  }
}

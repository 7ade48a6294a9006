// An MCTS tree in device memory: an array of nodes and an array of edges, both allocated by an
// atomic counter. A node's edges are consecutive, one for each legal move. All sums are integers,
// so no result depends on the order in which threads add to them, or on where a node is placed.
#pragma once

#include "offload/net/output.h"
#include "offload/platform/simt/lanes.h"
#include "src/core/tree_batch.h"

// Special values of Edge.child. The root is node 0 and is no node's child, so 0 means unvisited. A
// move that gives checkmate never gets a node, nor does a root move that an endgame table knows to
// win or lose: it has PROVEN_CHILD, with its distance to mate in the low 16 bits.
#define NO_CHILD 0U
#define PROVEN_CHILD 0xffff0000U

// What is proven about a node short of a mate, for its side to move.
enum { CANNOT_WIN = 1, CANNOT_LOSE = 2, PROVEN_DRAW = CANNOT_WIN | CANNOT_LOSE };

typedef struct {
  _Alignas(8) uint32_t child;
  rk_move move;
  uint16_t prior;
} Edge;

typedef struct {
  GamePosition position; // `previous` points into the parent node, or at the root into the game
  int64_t value;         // W: the sum of the visits' values, for the side to move
  // The sum of their draw probabilities. It can be negative in a proven node that is reused as the
  // root, since a later proof below it takes away draws that its own proof had already cleared.
  int64_t draws;
  int64_t moves_left; // the sum of their estimates of the moves left in the game, from this node
  uint32_t visits, first_edge;
  uint32_t serial;     // larger in a node that a later playout made, wherever it was placed
  uint16_t edge_count; // 0 where the game has ended, or an endgame table has its result
  uint16_t depth;
  int16_t mate;   // half-moves to a proven mate; negative if the side to move is mated; or 0
  uint8_t bounds; // read it through bounds_of
  uint8_t cycle;  // in a draw by twofold repetition, the half-moves since the first occurrence
  uint32_t drawn_visits; // those that ended here, after its moves had proven it a draw
} Node;

typedef struct {
  Node *nodes;
  Edge *edges;
  uint32_t node_capacity, edge_capacity;
  uint64_t used; // nodes in the low half and edges in the high, so that one atomic takes both
  uint64_t depth_sum;
  uint32_t greatest_depth;
  uint32_t next_serial; // of the next step's first playout
  uint32_t proof_count; // this tree's entries in Batch.proven_leaves
  uint32_t overflows;
  rk_outcome outcome;
} Tree;

INLINE uint64_t node_with_edges(uint32_t edges) { return (uint64_t)edges << 32 | 1; }
INLINE uint32_t nodes_in(uint64_t used) { return (uint32_t)used; }
INLINE uint32_t edges_in(uint64_t used) { return (uint32_t)(used >> 32); }

// Not valid for a root. It relies on the position being a node's first member.
INLINE Node *parent_of(const Node *node) { return (Node *)node->position.previous; }

INLINE bool has_node(Edge edge) { return edge.child != NO_CHILD && edge.child < PROVEN_CHILD; }

// Edge.child for a new move with this distance to mate, which is 0 if none is known.
INLINE uint32_t child_for_mate(int mate) {
  return mate == 0 ? NO_CHILD : PROVEN_CHILD | (uint16_t)mate;
}

// Given a child's distance to mate, the distance from its parent through that move.
INLINE int mate_before(int mate) { return mate > 0 ? -mate - 1 : mate < 0 ? 1 - mate : 0; }

// A move's distance to mate, with the convention of MoveStats.mate.
INLINE int edge_mate(const Node *nodes, Edge edge) {
  return has_node(edge) ? mate_before(nodes[edge.child].mate) : (int16_t)edge.child;
}

INLINE int bounds_of(const Node *node) {
  const int mate = node->mate, bounds = node->bounds;
  return mate > 0 ? CANNOT_LOSE : mate < 0 ? CANNOT_WIN : bounds;
}

// A node's mean value `q`, for its side to move, kept within what is proven.
INLINE int32_t within_bounds(const Node *node, int32_t q) {
  return bounds_of(node) & (q > 0 ? CANNOT_WIN : CANNOT_LOSE) ? 0 : q;
}

// Most search kernels give one item (a playout, a leaf or a tree) to a whole warp. A team takes a
// block of this many items.
enum { WARP_ITEMS = 8 };

INLINE uint32_t warp_blocks(uint32_t items) { return (items + WARP_ITEMS - 1) / WARP_ITEMS; }

INLINE uint32_t end_of_warp_block(uint32_t block, uint32_t items) {
  return items - block * WARP_ITEMS < WARP_ITEMS ? items : (block + 1) * WARP_ITEMS;
}

// The loop over a block's items, inside a team's parallel region. All the lanes of one warp run its
// body for item `i`.
#define EACH_WARP_ITEM(i, block, items)                                                            \
  for (uint32_t i = (block) * WARP_ITEMS + warp_index(); (i) < end_of_warp_block(block, items);    \
       (i) += WARPS)

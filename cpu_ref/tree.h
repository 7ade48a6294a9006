// The search of docs/search.md, one descent after another, on a tree of pointers.
#pragma once

#include "cpu_ref/ref.h"

typedef struct RefNode RefNode;

typedef struct {
  rk_move move;
  int64_t prior;
  bool mates;
  int64_t pending; // the descents of this step that took it
  RefNode *child;  // NULL until it is visited
} RefEdge;

struct RefNode {
  RefNode *parent;
  rk_move move; // that leads here
  int64_t visits, value, draws;
  int mate; // in half-moves; negative if the side to move is mated
  int edge_count;
  RefEdge edges[];
};

typedef struct {
  rk_game *game; // up to the root
  RefNode *root;
  TreeState state;
} RefTree;

// A node that a step has reached, and what it is worth.
typedef struct {
  RefTree *tree;
  RefNode *parent;
  RefEdge *edge; // NULL for a root
  RefNode *node;
  rk_outcome outcome;
  int64_t value, draw;
  bool overflow;
} RefLeaf;

// In leaves.c: makes the node of a leaf, and evaluates it. `net` may be NULL. False if there is no
// memory.
bool ref_open_leaf(RefLeaf *leaf, const rk_net *net, const rk_search_options *options);

// The rest are in puct.c.

// Makes a quota's descents. Gives a leaf for each that is not a collision, with `node` set if it
// has one already, and returns their number.
int ref_select(RefTree *tree, Quota quota, int64_t exploration, RefLeaf *leaves);

void ref_back_up(const RefLeaf *leaf);

// After all of a step's values are backed up.
void ref_prove(RefNode *node);

// As Standing has it.
int ref_edge_mate(const RefEdge *edge);

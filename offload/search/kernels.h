// The kernels of the search, in the order of a step. All pointers are to device memory.
#pragma once

#include "offload/search/tree.h"

// What a step sends to the device, in one copy, which clears the counters too.
typedef struct {
  uint32_t leaves, entries; // count the batch's
  uint32_t stride;          // no quota has more descents
  Quota quotas[];
} Orders;

// Where a descent ended.
typedef struct {
  _Alignas(8) uint32_t node;
  uint16_t edge; // of that node, for a new leaf
  uint16_t end;
} Descent;

enum { COLLISION, NEW_LEAF, DRAWN_LEAF };

// A node that waits for the network.
typedef struct {
  uint32_t quota, node;
} Leaf;

// What a step works in. Descent `n` of quota `j` is number j * stride + n, and `lost` is shared out
// in the same way. The arrays from `leaves` on have a row for each leaf of the batch.
typedef struct {
  Orders *orders;
  Descent *descents;
  uint32_t *lost;
  TreeState *states; // by quota
  Leaf *leaves;
  History *histories;
  MoveLists lists;
  Verdict *verdicts;
  rk_policy_entry *entries;
  int format;
  rk_history fill;
} Batch;

// Starts a tree for each quota, and adds the roots that have a move to the batch. `games` has a
// record for each tree, and `trails` room as in replay_games.
void plant_roots(const Device *device, Tree *trees, const Batch *batch, uint32_t quotas,
                 const GameRecord *games, const rk_move *moves, Moment *trails);

// Makes the `count` descents. `exploration` is in 256ths.
void descend(const Device *device, const Tree *trees, const Batch *batch, uint32_t count,
             uint32_t exploration);

// Makes a node for each new leaf. Backs up the draws, and adds the other leaves to the batch.
void expand_leaves(const Device *device, Tree *trees, const Batch *batch, uint32_t count);

// Stands in for a network and finish_outputs.
void hash_leaves(const Device *device, const Batch *batch, uint32_t leaves);

// Gives the leaves their priors, and backs up their values.
void settle_leaves(const Device *device, Tree *trees, const Batch *batch, uint32_t leaves);

// Carries the step's proofs of mate up each quota's tree, and writes its state.
void conclude_step(const Device *device, Tree *trees, const Batch *batch, uint32_t quotas);

// Replaces `to`, which has just been planted, by the part of `from` after `plies` moves, if there
// is one with more than a node. That spoils `from`, which has at most `nodes` nodes. `root` is for
// working.
void graft_tree(const Device *device, Tree *from, uint32_t nodes, const rk_move *moves,
                uint32_t plies, uint32_t *root, Tree *to);

// These two are as in ForestOperations.
void report_roots(const Device *device, const Tree *trees, const Portion *portions, uint32_t count,
                  int format, Standing *standings, Variation *lines);
void reweigh_roots(const Device *device, Tree *trees, const Portion *portions, uint32_t count,
                   const Standing *standings);

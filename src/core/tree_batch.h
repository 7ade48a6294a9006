// The backend interface of the PUCT search: a batch of trees that stay in the backend's memory. The
// backend does selection, expansion, evaluation and backup, which docs/search.md specifies bit for
// bit. src/search decides which trees grow in a step, and by how many leaves.
#pragma once

#include <rookery/search.h>

#include "src/core/endgame_table.h"
#include "src/core/position.h"

// Values, draw probabilities and priors are fixed-point numbers, in units of 1 / SEARCH_ONE.
enum { SEARCH_ONE = 1 << 16 };

// Truncates a prior that is already scaled by SEARCH_ONE. It is never 0, and fits in 16 bits.
static inline uint16_t prior_of(float units) {
  return (uint16_t)(units >= SEARCH_ONE - 1 ? SEARCH_ONE - 1 : units >= 1 ? units : 1);
}

enum { MIN_SEARCH_MEMORY = 128 << 10 };

// A playout is one walk from the root to a leaf. A step makes several for each new leaf that it
// wants, because some collide: they end on a leaf that an earlier one has taken.
enum { MAX_PLAYOUTS_PER_LEAF = 8 };

// Estimates of the moves left in a game are in units of 1 / PLY half-moves. A larger one than
// MAX_MOVES_LEFT half-moves is cut to that.
enum { PLY = 16, MAX_MOVES_LEFT = 1023 };

// Two positions that differ only in their half-move clocks are transpositions if both are below
// this.
enum { SHARED_CLOCKS = 32 };

// The settings that the backend reads; docs/search.md explains each. The first six are fixed-point
// numbers, and the rest are 0 or 1.
typedef struct {
  uint32_t cpuct_growth, fpu_reduction, virtual_loss, subtree_growth;
  uint32_t moves_left_effect, moves_left_threshold;
  uint32_t transpositions, twofold, draw_bounds;
} SearchParameters;

// The root moves that sequential halving still considers.
enum { MAX_CANDIDATES = 32 };
typedef struct {
  uint16_t count;
  rk_move moves[MAX_CANDIDATES];
} Candidates;

// The limits of one tree in a step: it stops at `leaves` new leaves or after `playouts` playouts.
typedef struct {
  uint32_t tree;
  uint16_t playouts, leaves;
} Quota;

// What the host reads back about a tree after each step.
typedef struct {
  uint64_t depth_sum; // the sum of the leaf depths of all visits since the root was set
  uint32_t greatest_depth;
  uint32_t visits, nodes; // they differ because a drawn node can be visited many times
  uint32_t free_leaves;   // the leaves that are sure to fit, however many moves they have
  float fullness;
  uint16_t move_count; // of the root
  uint8_t outcome;     // an rk_outcome
  bool solved;         // every move of the root has a proven result, or it has no move
  bool overflow;
} TreeState;

// The search statistics of one move, from the point of view of the side that plays it.
typedef struct {
  uint32_t visits;
  int32_t value, draw; // mean Q and draw probability; the parent's if the move has no node
  int16_t mate;        // half-moves to a proven mate, this one included; negative if we are mated
  rk_move move;
  uint16_t index, prior;
} MoveStats;

// How a node's moves are ranked.
typedef struct {
  uint32_t by_policy;        // 1 to order the moves of a root with one visit by their priors alone
  uint32_t choice_weighting; // a fixed-point number: see docs/search.md
} MoveOrder;

// One tree's ranges in the arrays of move statistics and of variations, which hold all the trees'.
typedef struct {
  uint32_t first_move, move_count, first_line, line_count;
  MoveOrder order;
} RootRange;

// A principal variation. If it is shorter than RK_MAX_LINE, a zero follows its last move.
typedef rk_move Variation[RK_MAX_LINE];

// A backend embeds this as the first member of its own structure.
typedef struct {
  size_t trees;
  uint32_t batch;       // the minibatch size: the most leaves in one call of `run_step`
  uint32_t tree_leaves; // the most leaves of one tree in a step
  uint64_t evaluations;

  // The caller sets these before `set_roots`.
  SearchParameters parameters;
  const EndgameSet *endgames; // in the backend's memory, or NULL
} TreeBatch;

static inline bool reuses_tree(const rk_search_options *options) {
  return options->nodes == 0 && options->trees == 1;
}

// PUCT's exploration constant (cpuct), in units of 1/256.
static inline uint32_t cpuct_fixed_point(const rk_search_options *options) {
  return (uint32_t)(options->exploration * 256);
}

typedef struct SearchOperations {
  // Only `trees`, `nodes`, `memory` and `leaves` may be 0 in the options. With no network, a hash
  // of the input planes stands in for one, so that every backend must grow the same trees.
  // `max_trees`, at least 1, bounds the number that the options or the backend choose.
  rk_status (*open)(rk_backend *backend, const rk_net *net, const rk_search_options *options,
                    size_t max_trees, TreeBatch **tree_batch, rk_message *message);

  // Starts a tree at each game's last position, and evaluates the roots.
  rk_status (*set_roots)(TreeBatch *tree_batch, const rk_game *const *games, size_t count,
                         TreeState *states, rk_message *message);

  // As `set_roots`, for one game that continues the last one by `plies` moves. The subtree below
  // those moves is reused. On entry, `state` is that of the old tree.
  rk_status (*reuse_tree)(TreeBatch *tree_batch, const rk_game *game, size_t plies,
                          TreeState *state, rk_message *message);

  // Runs one step of selection, expansion, evaluation and backup. The caller ensures that no tree
  // has two quotas, is solved or lacks the memory, and that `count` times the largest quota fits in
  // a minibatch. `states` is indexed by tree.
  rk_status (*run_step)(TreeBatch *tree_batch, const Quota *quotas, size_t count, TreeState *states,
                        rk_message *message);

  // Lists the root moves of the first `count` trees, best first, with a principal variation for the
  // first `line_count` of each. `ranges` has count + 1 entries: the last gives the arrays'
  // lengths.
  rk_status (*read_root_moves)(TreeBatch *tree_batch, const RootRange *ranges, size_t count,
                               MoveStats *move_stats, Variation *lines, rk_message *message);

  // Replaces each root's moves, priors and mates by those given. The roots must have only their
  // first visit.
  rk_status (*set_root_priors)(TreeBatch *tree_batch, const RootRange *ranges, size_t count,
                               const MoveStats *move_stats, TreeState *states, rk_message *message);

  // Until the next roots are set, the playouts of each of the first `count` trees go to the least
  // visited of its candidates at the root, in place of PUCT's choice. PUCT chooses again once all
  // of them have proven mates.
  rk_status (*set_candidates)(TreeBatch *tree_batch, const Candidates *candidates, size_t count,
                              rk_message *message);

  void (*close)(TreeBatch *tree_batch);
} SearchOperations;

// PUCT tree search of many games at once, or of one game with many leaves at once. The trees stay
// on the backend. A search serves one thread at a time, and uses its backend while it does.
//
// A node is one visit: a new leaf, which the network evaluates unless the tree has its position
// already, or a position that is known to be drawn. The same calls with the same options give the
// same trees.
#ifndef ROOKERY_SEARCH_H
#define ROOKERY_SEARCH_H

#include <rookery/endgames.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  RK_MAX_TREES = 1 << 16,
  RK_MAX_NODES = 2000000000, // in one tree
  RK_MAX_LEAVES = 4096,
  RK_MAX_LINE = 64, // the moves of a variation
};

// Zeros choose the defaults.
typedef struct {
  rk_precision precision;
  rk_history history;

  size_t memory; // for the trees, in bytes: at least 128 KiB

  // The most games at once. The search may take fewer if `memory` is short: see rk_search_trees.
  // By default, as many as keep the backend busy.
  size_t trees;

  // The most nodes that a tree is asked for. With 0, the trees share all of `memory`, and a single
  // tree is kept from one position of a game to a later one.
  uint32_t nodes;

  // The most leaves that one tree has evaluated in a step. By default there is one while the trees
  // fill a batch, and more as they do not. With 1, no tree's result depends on the others.
  int leaves;

  float exploration;        // PUCT's constant in a small tree; the default is 1.75
  float policy_temperature; // the default is 1.36
} rk_search_options;

// The backend and the network must outlive it.
typedef struct rk_search rk_search;

// With no network, a hash of its input stands in for one. That plays no chess, but every backend
// then grows exactly the same trees.
rk_status rk_search_open(rk_backend *backend, const rk_net *net, const rk_search_options *options,
                         rk_search **search, rk_message *message);

// Changes the settings that the text names, as in "virtual-loss=0.1, transpositions=0", and
// discards the trees. docs/search.md lists the settings. A failure changes nothing. With a NULL
// `search` it only checks the text.
rk_status rk_search_configure(rk_search *search, const char *settings, rk_message *message);

// Has the search take a position that is in these tables as proven, and discards the trees. NULL is
// no tables, as after a failure. They must outlive the search, or its next such call. As many as
// fit in half of the backend's default memory are copied to it, fewest pieces first; a root is
// looked up in all of them. From a won or lost root, the best move is that of rk_endgames_probe,
// unless a third repetition of one of the game's positions changes the result.
rk_status rk_search_use_endgames(rk_search *search, rk_endgames *endgames, rk_message *message);

// The most games that rk_search_start takes.
size_t rk_search_trees(const rk_search *search);

void rk_search_close(rk_search *search);

// Sums over the trees. Nodes and depths include those of a tree that was kept.
typedef struct {
  size_t growing;       // the trees that another step with the same limit would add to
  uint64_t nodes;       // 1 for each root that has a legal move, before the first step
  uint64_t evaluations; // by the network, since the search was opened
  double mean_depth;    // of the nodes since rk_search_start, in half-moves
  int greatest_depth;   // likewise
  float fullness;       // the share of its memory that the fullest tree has used
} rk_search_state;

// Makes a tree for each game's last position, and evaluates the roots. The games are not needed
// afterwards. A single tree that may be kept (see `nodes` above) is, if the game is the last call's
// or continues it, no call has changed that root's moves or priors, and the setting `gumbel` is 0.
rk_status rk_search_start(rk_search *search, const rk_game *const *games, size_t count,
                          rk_search_state *state, rk_message *message);

// The next rk_search_start keeps nothing.
void rk_search_forget(rk_search *search);

// These two come before a tree's first step. A tree that was kept starts again.

// Leaves only these legal moves, at least one, at the root of the only tree.
rk_status rk_search_restrict(rk_search *search, const rk_move *moves, size_t count,
                             rk_search_state *state, rk_message *message);

// Replaces `share` of each root's priors by Dirichlet noise, from one seed for each tree.
rk_status rk_search_add_noise(rk_search *search, const uint64_t *seeds, float alpha, float share,
                              rk_message *message);

// Evaluates one batch of leaves, taking no tree past `nodes` nodes in all; 0 is no limit. A tree
// also stops growing when it is full, or when every move of its root leads to a proven mate.
// `leaves`, unless it is 0, lowers the option's limit for this step: a step cannot be interrupted,
// and takes time in proportion to its leaves. An overflow in the network is RK_FAILURE.
rk_status rk_search_step(rk_search *search, uint32_t nodes, int leaves, rk_search_state *state,
                         rk_message *message);

// Steps until no tree grows. `progress` may be NULL; it is called between steps.
rk_status rk_search_run(rk_search *search, uint32_t nodes, rk_progress progress, void *context,
                        rk_search_state *state, rk_message *message);

// How the rules end a game. A root that is drawn but has legal moves is searched all the same.
typedef enum {
  RK_PLAYING,
  RK_CHECKMATE,
  RK_STALEMATE,
  RK_REPETITION, // the third occurrence
  RK_FIFTY_MOVES,
  RK_INSUFFICIENT_MATERIAL,
} rk_outcome;

// For the side to move at the root. A network without a draw output gives only the draws by rule.
typedef struct {
  float q, wdl[3];
  int mate; // a proven mate in so many moves, by us if positive and of us if negative; else 0
} rk_score;

typedef struct {
  rk_move move;
  uint16_t index; // among Lc0's RK_POLICY_SIZE outputs
  uint32_t visits;
  float prior;
  rk_score score;      // the root's, if the move has no visit and no mate
  const rk_move *line; // the principal variation, which starts with `move`
  size_t line_length;  // 0 past the number of lines asked for
} rk_root_move;

typedef struct {
  rk_outcome outcome;
  uint32_t nodes;
  bool full;      // the tree stopped for lack of memory
  rk_score score; // the best move's; at mate or stalemate, the result
  // Best first: the shortest mate, then the most visits, and the longest defence last. Two settings
  // change that: with `gumbel`, halving's winner comes before the most visited, and with
  // `choice-weighting` the visits are weighted by value. If the last step held a tree to one node,
  // they are in the policy's order and show no mates.
  const rk_root_move *moves;
  size_t move_count;
} rk_analysis;

// Fills one analysis for each tree, with variations for the best `lines` moves. The arrays stay
// valid until the search's next call.
rk_status rk_search_results(rk_search *search, int lines, rk_analysis *analyses,
                            rk_message *message);

#ifdef __cplusplus
}
#endif

#endif

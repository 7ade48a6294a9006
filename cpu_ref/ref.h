// The `ref` backend's operations, with the contracts of src/core/backend.h.
#pragma once

#include "cpu_ref/layers.h"
#include "cpu_ref/rules.h"
#include "src/core/backend.h"
#include "src/core/env.h"
#include "src/core/network.h"
#include "src/core/tree_batch.h"

typedef struct {
  rk_backend base;
  int threads;
} RefBackend;

rk_status ref_perft(rk_backend *backend, const rk_game *const *games, size_t count,
                    const rk_perft_options *options, int columns, rk_count *counts,
                    rk_message *message);

rk_status ref_perft_unit(rk_backend *backend, const rk_game *const *games, size_t count,
                         const rk_perft_options *options, const Unit *unit, bool recount,
                         int columns, rk_count *counts, rk_message *message);

rk_status ref_unique(rk_backend *backend, const rk_game *game, const rk_perft_options *options,
                     const Unit *unit, bool recount, uint64_t *positions, rk_message *message);

// Writes Lc0's input for a game's last position. Returns the symmetry by which a canonical format
// has turned it, from 0 to 7, or REF_NONE if there is no memory.
int ref_planes(const rk_game *game, int format, rk_history fill, float planes[INPUT_PLANES][64]);

int ref_transformed(int square, int transform);

int ref_policy_index(const RefBoard *board, int transform, RefMove move);

// Call this before ref_evaluate. Refuses any precision but fp32, and loads OpenBLAS unless `net` is
// NULL.
rk_status ref_prepare_networks(const rk_backend *backend, const rk_net *net, rk_precision precision,
                               rk_message *message);

// Evaluates one game. `policy` has room for its legal moves, and `exports` may be NULL. False if
// there is no memory.
bool ref_evaluate(const rk_net *net, const rk_game *game, rk_history fill,
                  rk_evaluation *evaluation, rk_policy_entry *policy, const RefExports *exports);

// How the rules have ended a game, whose last position has so many legal moves.
rk_outcome ref_outcome(const rk_game *game, const RefBoard *last, int moves);

// Evaluates one game for its heads' scales. It needs no ref_prepare_networks.
rk_status ref_head_scales(const rk_net *net, const rk_game *game, rk_history fill,
                          HeadScales *scales, rk_message *message);

extern const SearchOperations ref_search;
extern const EnvOperations ref_env;

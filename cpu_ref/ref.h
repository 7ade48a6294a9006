// The `ref` backend's operations, with the contracts of src/backend.h.
#pragma once

#include "cpu_ref/rules.h"
#include "src/backend.h"
#include "src/net/network.h"

typedef struct {
  rk_backend base;
  int threads;
} RefBackend;

rk_status ref_perft(rk_backend *backend, const rk_game *const *games, size_t count,
                    const rk_perft_options *options, int columns, rk_count *counts,
                    rk_message *message);

rk_status ref_unique(rk_backend *backend, const rk_game *game, const rk_perft_options *options,
                     uint64_t *positions, rk_message *message);

// Writes Lc0's classical input for a game's last position. False if there is no memory.
bool ref_planes(const rk_game *game, rk_history fill, float planes[INPUT_PLANES][64]);

// Evaluates one game. `policy` has room for its legal moves. False if there is no memory.
bool ref_evaluate(const rk_net *net, const rk_game *game, rk_history fill,
                  rk_evaluation *evaluation, rk_policy_entry *policy);

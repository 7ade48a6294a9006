// The games that one backend plays in lockstep: a round is a move in each.
#pragma once

#include <stdatomic.h>

#include "src/play/bout.h"

typedef struct {
  uint64_t nodes, evaluations, full_trees;
} Work;

typedef struct {
  Bout **bouts; // the caller begins, removes and frees them
  size_t count, capacity;
  Work work; // each round adds to it

  rk_search *search;
  rk_search_state state;
  const rk_game **games;
  uint64_t *seeds;
  rk_analysis *analyses;
} Hall;

// `hall` is zeroed. Close it after a failure too.
rk_status open_hall(rk_backend *backend, const rk_net *net, rk_search_options options,
                    uint64_t most_games, Hall *hall, rk_message *message);
void close_hall(Hall *hall);

// Marks the games that are over, and plays a move in the others. If `stopped` is or becomes set, it
// only does the first, and gives RK_CANCELLED.
rk_status play_round(const rk_selfplay_options *options, Hall *hall, atomic_bool *stopped,
                     rk_message *message);

// From a position on which two backends differ, to the smallest thing that shows why.
#pragma once

#include "src/diff/round.h"

// Sets the outcome's diagnosis, its smallest position and how to replay it. A backend that fails
// meanwhile ends the search, and what was found by then stands.
void diagnose(const Round *round, const rk_game *game, rk_case_result *outcome);

// What the two kinds of search share.
typedef struct {
  const Round *round;
  rk_status status;
  rk_message message;
} Search;

// Whether the round's backends differ on any of `games`. False once the search has failed.
bool differ(Search *search, const Question *question, Tolerance tolerance, Games games,
            Comparison *comparison);

static inline Games one_game(const rk_game *const *game) { return (Games){(rk_game **)game, 1}; }

// Walks a count down to one position, and takes away what that does not need.
void trace_position(Search *search, const rk_game *game, rk_case_result *outcome);

// Names the first part of the network whose output departs.
void trace_network(Search *search, Games games, rk_case_result *outcome);

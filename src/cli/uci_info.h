// A search's `info` and `bestmove` lines.
#pragma once

#include <rookery/search.h>

#include "src/cli/uci_settings.h"

// Of this search alone, without the tree that it kept.
typedef struct {
  uint32_t nodes;
  int greatest_depth;
  double seconds;
  float fullness;
} Effort;

// The answer that goes with the last variations. It starts as zeros.
typedef struct {
  bool scored;
  char text[2 * RK_SAN_SIZE + 1]; // the best move and the reply, if any
} Choice;

// A line for each variation, or one with the result if there is no move.
void say_variations(const rk_game *game, const Settings *settings, const rk_analysis *analysis,
                    Effort effort, Choice *choice);

void say_best_move(const Choice *choice);

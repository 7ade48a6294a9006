// Running one job on two backends, and comparing what they give.
#pragma once

#include "src/diff/games.h"

// A backend, and the precision in which it evaluates.
typedef struct {
  rk_backend *backend;
  rk_precision precision;
} Side;

typedef struct {
  size_t compared, different; // positions
  double worst;               // the largest gap in a probability or a value
  const rk_game *game;        // the first that differs
  rk_message detail;          // how it does
} Comparison;

// The most that two evaluations may differ by.
typedef struct {
  float share; // a move's probability, q, and win, draw and loss
  float logit;
  float moves_left; // relative, to at least 1
} Tolerance;

Tolerance tolerance_of(rk_precision precision);

// Counts a position, and keeps the first difference. A NaN never passes.
void compare_evaluation(const rk_game *game, const rk_evaluation *a, const rk_evaluation *b,
                        Tolerance tolerance, Comparison *comparison);

rk_status compare_moves(rk_backend *a, rk_backend *b, Games games, Comparison *comparison,
                        rk_message *message);

// `columns` is 1 for the counts alone, or RK_STAT_COUNT.
rk_status compare_perft(rk_backend *a, rk_backend *b, Games games, const rk_perft_options *options,
                        int columns, Comparison *comparison, rk_message *message);

rk_status compare_unique(rk_backend *a, rk_backend *b, Games games, const rk_perft_options *options,
                         Comparison *comparison, rk_message *message);

// With the tolerance of `a`'s precision.
rk_status compare_network(Side a, Side b, const rk_net *net, rk_history history, Games games,
                          Comparison *comparison, rk_message *message);

// The rare things that a position may have, counted to show what a run has covered.
#pragma once

#include "src/diff/games.h"

typedef enum {
  FEATURE_CHECK,
  FEATURE_DOUBLE_CHECK,
  FEATURE_MATE,
  FEATURE_STALEMATE,
  FEATURE_PIN,
  FEATURE_EN_PASSANT,
  FEATURE_ILLEGAL_EN_PASSANT, // a pawn stands ready, and may not capture
  FEATURE_CASTLING,
  FEATURE_CHESS960_CASTLING,
  FEATURE_ILLEGAL_CASTLING, // the right and the room are there, and an attack forbids it
  FEATURE_PROMOTION,
  FEATURE_CROWDED, // 100 moves or more
  FEATURE_COUNT,
} Feature;

_Static_assert(+FEATURE_COUNT == +RK_FEATURE_COUNT, "one count");

// Adds one to each feature of each game's last position.
void count_features(Games games, size_t counts[FEATURE_COUNT]);

// Divides a count whose plies do not fit in memory into work units whose plies do.
#pragma once

#include "offload/perft/walk.h"

// Counts one unit, and adds it to the result. After a Shortage, it must have added nothing.
typedef rk_status (*UnitCounter)(void *context, const Unit *unit, Interval progress);

typedef struct {
  Walk *walk;
  const rk_game *const *games;
  uint32_t count;
  bool black;     // the side to move in the games, as the patterns take it
  int last_whole; // the last ply that must fit

  // The units' walks overlap. It is worth dividing if they store, in all, at most this many
  // positions for each one of the units' ply.
  double max_overlap;

  UnitCounter attempt;
  UnitCounter fall_back; // for a unit that is not worth dividing. With NULL, the count fails
  void *context;
} Division;

// Tries the unit. If it runs short of memory, divides it and tries each part in the same way.
rk_status count_within_budget(const Division *division, const Unit *unit, Interval progress);

// How long to think about one move under a clock, from what the search has found so far.
#pragma once

#include <rookery/search.h>

// Times are in seconds since the clock was started. Set the first two, and leave the rest as zeros.
typedef struct {
  double share; // of the clock, for a move that is not in doubt
  double most;

  rk_move best;
  double changed; // when another move last became the best; 0 if none has
  bool has_peak;
  float peak_q; // the best move's highest value, once the search is past its first steps
} TimeManager;

// Takes the root's moves at time `now`, and gives the time at which to stop. That is `now` if no
// move has a higher value than the best one, or can reach its visits in the time that it would get,
// at this many nodes a second.
double planned_time(TimeManager *manager, const rk_analysis *analysis, double now, double speed);

// Two teams of a launch that share a piece of work if they run at the same time. If they do not,
// the first does all of it. So no team waits for one that has not started.
//
// Both call join_pair() at their start. They do some work that needs no partner, which gives the
// second time to start, and then call is_paired(). Their GridBarrier is zeros at the launch.
//
// The whole team calls each function. `shared` is as for take_work_item().
#pragma once

#include <stdbool.h>

#include "offload/platform/simt/grid_barrier.h"

// A late team comes after the first has called is_paired(), and has nothing to do.
typedef enum { FIRST_TEAM, SECOND_TEAM, LATE_TEAM } PairRole;

INLINE PairRole join_pair(GridBarrier *barrier, uint32_t *shared) {
  return (PairRole)take_work_item(barrier, shared);
}

// The first team counts itself again, so that the other is late unless it has already joined.
INLINE bool is_paired(GridBarrier *barrier, PairRole role, uint32_t *shared) {
  return role == SECOND_TEAM || take_work_item(barrier, shared) == LATE_TEAM;
}

// The pair's barrier number `number`, from 0. Afterwards each team sees all that the other wrote to
// device memory before it.
INLINE void pair_barrier(GridBarrier *barrier, uint32_t number) {
  grid_arrive(barrier);
  grid_wait((GridWait){barrier, 2 * (number + 1)});
}

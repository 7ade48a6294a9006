// What a run counts, and a task: one work unit as it is sent to a worker and returned.
#pragma once

#include <rookery/runs.h>

#include "src/core/perft_unit.h"
#include "src/core/position.h"

typedef struct {
  Position root;
  int depth;
  bool divide, stats;
  bool unique; // it counts distinct positions, and is no perft
} CountSpec;

// The nodes or all the statistics, then the nodes after each of divided_moves. Or the distinct
// positions of each ply.
typedef struct {
  size_t length;
  rk_count counts[RK_STAT_COUNT + RK_MAX_MOVES];
} UnitCounts;

// The machine and the backend or device.
typedef struct {
  char text[96];
} WorkerName;

struct rk_task {
  WorkerName worker;
  CountSpec spec;
  size_t number;
  Unit unit;
  bool recount, counted;
  double seconds;
  UnitCounts result;
};

static inline int columns_of(const CountSpec *spec) {
  return spec->unique ? spec->depth + 1 : spec->stats ? RK_STAT_COUNT : 1;
}

// The count that stands for a unit in messages.
static inline rk_count main_count(const CountSpec *spec, const UnitCounts *result) {
  return result->counts[spec->unique ? spec->depth : RK_STAT_NODES];
}

// The ply of the units' positions. If it is below 2, the count cannot be split.
static inline int ply_of_units(const CountSpec *spec) {
  return spec->depth - (spec->unique ? 0 : plies_below_units(columns_of(spec)));
}

// The first moves in rising order, or none if the count is not divided.
size_t divided_moves(const CountSpec *spec, rk_move moves[RK_MAX_MOVES]);

// All zero, with the length that the spec needs.
void clear_counts(const CountSpec *spec, UnitCounts *result);

WorkerName name_worker(const rk_backend *backend);

// What a run of diff will do, settled and checked before any case runs.
#pragma once

#include "src/cli/job.h"

typedef struct {
  const Options *options;
  Runner runner;
  Pair pairs[2];
  size_t pair_count;
  size_t positions;
  json_t *facts;                   // strings about the build and the parties
  FILE *games, *record, *recorded; // temporary files for DiffOptions, or NULL
  long *starts;                    // of each case in `recorded`
  bool bad_records;                // in the user's file; the rest are used
} Plan;

// Notes who takes part. Close the plan even on failure.
rk_status open_plan(const Options *options, Plan *plan, rk_message *message);
void close_plan(Plan *plan);

// Fails if a word of --only names no case.
rk_status check_only(const Options *options, rk_message *message);

// Whether --only, if it is given, names the case.
bool is_named(const Options *options, const Case *test);

bool will_run(const Plan *plan, const Case *test, Pair pair);

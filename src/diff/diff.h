// Running one case on two backends, in rounds, until it is done or finds something.
#pragma once

#include <stdio.h>

#include "src/diff/cases.h"
#include "src/diff/features.h"

typedef enum {
  FOUND_NOTHING,
  FOUND_DIFFERENCE,
  FOUND_RACE,    // the first backend disagrees with itself
  FOUND_OVERRUN, // a guard zone was written
  FOUND_CRASH,
  FOUND_HANG,
} Finding;

// It has no pointers, so that processes can share one, and is up to date at every step.
typedef struct {
  Finding finding;
  size_t compared, different;
  double worst, used; // as in a Comparison
  size_t features[FEATURE_COUNT];
  rk_message detail, diagnosis;
  GameLine position; // the first that differs, or empty
  GameLine smallest; // what the diagnosis is about, or empty

  // How to see it again: the case with this seed, on one position or on so many.
  uint64_t seed;
  size_t positions;
  enum { REPLAY_SEED, REPLAY_POSITION, REPLAY_SMALLEST } replay;
} Outcome;

typedef struct {
  uint64_t seed;
  size_t positions; // of which each case takes its share
  double seconds;   // if not 0, rounds go on for so long instead
  GameKinds kinds;
  bool chess960;     // how findings spell castling
  bool once;         // no repeats, and no other team counts
  int threads;       // that may share out the rounds of `moves`
  const rk_net *net; // for the cases that take one, or NULL

  // Each may be NULL.
  FILE *games;    // lines of input, which stand in for the random positions
  FILE *record;   // takes the first backend's answers
  FILE *recorded; // stands at the case's first round, and gives the positions and the answers

  // Is told, by any thread, who is about to work: a backend's name, or NULL for diff itself.
  void (*on_step)(void *context, const char *who);
  void *context;
} DiffOptions;

// Holds `a` against `b`, which is the reference if the answers are recorded. `outcome` starts as
// zeros. A finding is not a failure.
rk_status run_case(const Case *test, rk_backend *a, rk_backend *b, const DiffOptions *options,
                   Outcome *outcome, rk_message *message);

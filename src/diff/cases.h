// The one table of cases, for `rookery diff` and for the tests.
#pragma once

#include "offload/check/checks.h"
#include "src/core/network.h"
#include "src/diff/compare.h"

// What a network case is about.
typedef enum {
  SUBJECT_WHOLE,  // a whole network, of which only the heads' outputs are compared
  SUBJECT_PLANES, // the input planes, of which the heads are not
  SUBJECT_LAYERS, // one or two blocks, and heads
} Subject;

typedef struct {
  const char *name;
  Work work;
  int per_thousand; // the share of --positions that it takes
  int batch;        // the positions in a round. Primitives and layers have only whole rounds
  GameKinds kinds;  // the only kinds of position that it is fast enough on, or 0 for any
  void (*check)(Check *check);
  rk_perft_options perft;
  SearchQuestion search;
  const char *table; // of an endgame, which then has positions of its own
  EnvQuestion env;

  Subject subject;
  rk_precision precision;
  rk_history history;
  NetShape shape;
  bool takes_net; // a user's network stands in for the random one
  bool slow;      // it runs only if it is named
} Case;

extern const Case cases[];
extern const size_t case_count;

// Whether it checks one backend alone, on inputs of its own, and has no answers to compare.
static inline bool checks_itself(const Case *test) {
  return test->work == WORK_PRIMITIVE || test->work == WORK_BATCH_SIZES;
}

// NULL if there is none.
const Case *find_case(const char *name);

// The positions that a case takes of a run's, and the least run that gives it so many.
size_t case_share(const Case *test, size_t positions);
size_t positions_for(const Case *test, size_t share);

// `net` is a network case's, and `second` the precision of the answers that are the standard.
Tolerance case_tolerance(const Case *test, const rk_net *net, rk_precision second);

// For the input planes and the body's output, whatever the case.
float planes_tolerance(rk_precision precision);
float body_tolerance(const rk_net *net, rk_precision precision);

// What it compares, for people.
void describe_case(const Case *test, rk_message *text);

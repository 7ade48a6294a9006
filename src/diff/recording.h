// The file of --record and --against: one build's answers, for another build to be held against.
//
// It is JSON Lines: a header; for each round a heading, then a line for each position; and a last
// line that shows the file to be whole.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "src/diff/cases.h"

enum { RECORDING_VERSION = 1 };

// The compiler, flags and targets of this build. NULL if there is no memory.
json_t *describe_build(void);

// `origin` says what made the answers. It is freed.
rk_status start_recording(FILE *file, json_t *origin, rk_message *message);
rk_status end_recording(FILE *file, rk_message *message);

typedef struct {
  const Case *test;
  uint64_t seed;
  double net; // from net_print
} RoundHeading;

// A number that tells networks apart, and that rounding hardly moves. 0 for NULL.
double net_print(const rk_net *net);
bool is_same_net(double print, const rk_net *net);

rk_status write_round(FILE *file, RoundHeading heading, Games games, const Answers *answers,
                      rk_message *message);

// Checks a whole file, which may be compressed, and writes it plainly to `copy`. Sets `starts[i]`
// to the place of case i there, or to -1. The caller frees `origin`.
rk_status load_recording(const char *path, FILE *copy, long *starts, json_t **origin,
                         rk_message *message);

// Reads from that copy. Gives no games if the next round is not of `heading->test`.
rk_status read_round(FILE *copy, RoundHeading *heading, Games *games, Answers *answers,
                     rk_message *message);

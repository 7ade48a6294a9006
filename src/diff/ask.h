// Puts one kind of question to a backend, and collects its answers.
#pragma once

#include "src/diff/answers.h"
#include "src/diff/env.h"
#include "src/diff/search.h"

// The kind of work in a case. A primitive is checked where it runs, and has no answers to compare.
typedef enum {
  WORK_PRIMITIVE,
  WORK_MOVES,
  WORK_PLAY,
  WORK_PERFT,
  WORK_STATS,
  WORK_UNIQUE,
  WORK_UNIT,
  WORK_NETWORK,
  WORK_BATCH_SIZES,
  WORK_SEARCH,
  WORK_ENDGAMES,
  WORK_ENV,
} Work;

typedef struct {
  Work work;
  rk_perft_options perft;
  const rk_net *net;
  rk_history history;
  int embedding_stride; // 1 for all the numbers of the body's output, 0 for none
  bool body_only;       // and nothing from the heads
  SearchQuestion search;
  const char *table; // such as "KPvK"
  EnvQuestion env;
} Question;

// A backend, and the precision in which it evaluates.
typedef struct {
  rk_backend *backend;
  rk_precision precision;
} Side;

// Replaces `answers`. A number that is not finite is an answer like any other.
rk_status ask(Side side, const Question *question, Games games, Answers *answers,
              rk_message *message);

// Adds what the heads say about one position.
void add_heads(Answers *answers, const rk_evaluation *evaluation);

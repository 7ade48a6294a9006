// What eval says about a position, whatever the format of its output.
#pragma once

#include "src/cli/report.h"

// What every row of a run has.
typedef struct {
  const OutputOptions *output;
  const rk_input_options *input;
  bool wdl, moves_left, played;
  size_t channels; // of the embedding, or 0 without one
} Layout;

typedef struct {
  const rk_evaluation *values;
  rk_policy_entry moves[RK_MAX_MOVES]; // best first, at the temperature that was asked for
  size_t count, shown;                 // all of them; those within --top
  const rk_policy_entry *played;       // among them, or NULL
} Answer;

void make_answer(const Layout *layout, const rk_record *record, const rk_evaluation *values,
                 Answer *answer);

// The best move is 1.
static inline int played_rank(const Answer *answer) {
  return (int)(answer->played - answer->moves) + 1;
}

// For a bad record, `answer` is NULL. The first returns false if there is no memory.
bool print_json_answer(const Layout *layout, const rk_record *record, const Answer *answer,
                       FILE *out);
void print_csv_answer(const Layout *layout, const rk_record *record, const Answer *answer,
                      FILE *out);

void print_csv_header(const Layout *layout, FILE *out);

// For people: the board, the values and the best moves.
void print_board(const Layout *layout, const rk_record *record, const Answer *answer, FILE *out);

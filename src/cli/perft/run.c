#include "src/cli/perft/run.h"

#include <stdio.h>

#include "src/cli/common/json.h"
#include "src/cli/common/report.h"
#include "src/cli/common/results.h"
#include "src/cli/common/text.h"
#include "src/core/count.h"

typedef struct {
  rk_run_result counts;
  NamedMove moves[RK_MAX_MOVES]; // sorted by their text
  double seconds;
} Result;

typedef struct {
  const char *name;
  rk_count count;
} Row;

enum { STAT_ROWS = RK_STAT_COUNT + 1 };

// The statistics after the nodes, and the sums of the four kinds of check and of mate.
static void stat_rows(const Result *result, Row rows[STAT_ROWS]) {
  Wide sum = 0;
  for (rk_stat stat = RK_STAT_CAPTURES; stat < RK_STAT_COUNT; stat++) {
    *rows++ = (Row){rk_stat_name(stat), result->counts.totals[stat]};
    const bool first = stat == RK_STAT_DIRECT_CHECKS || stat == RK_STAT_DIRECT_MATES;
    sum = (first ? 0 : sum) + wide_of(result->counts.totals[stat]);
    if (stat == RK_STAT_DOUBLE_DISCOVERED_CHECKS) *rows++ = (Row){"total_checks", count_of(sum)};
    if (stat == RK_STAT_DOUBLE_DISCOVERED_MATES) *rows++ = (Row){"total_mates", count_of(sum)};
  }
}

static json_t *count_json(rk_count count) { return json_string(count_text(count).text); }

static void print_as_json(const PerftOptions *options, const rk_backend *backend,
                          const LongRun *perft, const Result *result) {
  char fen[RK_FEN_SIZE];
  rk_game_fen(perft->game, fen);
  json_t *object = json_pack("{ss si so sf ss}", "fen", fen, "depth", options->perft.depth, "nodes",
                             count_json(result->counts.totals[0]), "seconds", result->seconds,
                             "backend", rk_backend_name(backend));
  append_units(&options->run, perft, &object);
  if (options->divide) {
    json_t *parts = json_object();
    for (size_t i = 0; i < result->counts.move_count; i++)
      append_json(&parts, result->moves[i].text,
                  count_json(result->counts.nodes[result->moves[i].index]));
    append_json(&object, "divide", parts);
  }
  if (options->stats) {
    Row rows[STAT_ROWS];
    stat_rows(result, rows);
    json_t *stats = json_object();
    for (int i = 0; i < STAT_ROWS; i++)
      append_json(&stats, rows[i].name, count_json(rows[i].count));
    append_json(&object, "stats", stats);
  }
  print_json(object);
}

static void print_as_text(const PerftOptions *options, const LongRun *perft, const Result *result) {
  note_verified_units(&options->run, perft);
  if (!options->perftree && perft->resumed) note("%.3f s since resuming", result->seconds);
  if (!options->perftree && !perft->resumed)
    note("%.3f s, %.4g G nodes/s", result->seconds,
         (double)wide_of(result->counts.totals[0]) / result->seconds / 1e9);
  for (size_t i = 0; i < result->counts.move_count; i++)
    printf("%s%s %s\n", result->moves[i].text, options->perftree ? "" : ":",
           count_text(result->counts.nodes[result->moves[i].index]).text);
  if (options->divide || options->perftree) puts("");
  if (options->stats) {
    Row rows[STAT_ROWS];
    stat_rows(result, rows);
    for (int i = 0; i < STAT_ROWS; i++)
      printf("%-25s %s\n", rows[i].name, count_text(rows[i].count).text);
    puts("");
  }
  printf("%s%s\n",
         options->perftree ? "" : "Nodes searched: ", count_text(result->counts.totals[0]).text);
}

rk_status start_perft(const PerftOptions *options, rk_backend *backend, size_t workers,
                      LongRun *perft, rk_message *message) {
  const rk_run_options wanted = {options->perft, options->divide || options->perftree,
                                 options->stats, .workers = workers};
  return open_long_run(&options->run, rk_run_open, wanted, backend, perft, message);
}

int end_perft(const PerftOptions *options, const rk_backend *backend, LongRun *perft,
              rk_status status, rk_message *message) {
  static Result result;
  if (status == RK_OK) status = rk_run_finish(perft->run, &result.counts, message);
  if (status == RK_OK) {
    result.seconds = end_progress(&perft->progress);
    for (size_t i = 0; i < result.counts.move_count; i++) {
      rk_move_text(perft->game, result.counts.moves[i], result.moves[i].text);
      result.moves[i].index = (uint16_t)i;
    }
    sort_by_text(result.moves, result.counts.move_count);
    if (options->format.json)
      print_as_json(options, backend, perft, &result);
    else
      print_as_text(options, perft, &result);
  }
  close_long_run(perft);
  return finish(status, message);
}

// rookery perft
#include "src/cli/report.h"

typedef struct {
  int columns;
  size_t move_count; // 0 unless the count is divided
  NamedMove moves[RK_MAX_MOVES];
  rk_count parts[RK_MAX_MOVES * RK_STAT_COUNT], totals[RK_STAT_COUNT];
  double seconds;
} Result;

static rk_status count(rk_backend *backend, rk_game *const *games, size_t length,
                       const rk_perft_options *options, int columns, rk_count *counts,
                       rk_message *message) {
  return (columns == 1 ? rk_perft : rk_perft_stats)(backend, (const rk_game *const *)games, length,
                                                    options, counts, message);
}

static rk_status divide(rk_backend *backend, rk_game *game, rk_perft_options options,
                        Result *result, rk_message *message) {
  rk_move_list list;
  rk_status status = rk_legal_moves(backend, (const rk_game *[]){game}, 1, &list, message);
  if (status != RK_OK) return status;
  result->move_count = list.count;
  for (size_t i = 0; i < list.count; i++) {
    rk_move_text(game, list.moves[i], result->moves[i].text);
    result->moves[i].index = (uint16_t)i;
  }
  sort_by_text(result->moves, list.count);

  rk_game *children[RK_MAX_MOVES] = {0};
  for (size_t i = 0; status == RK_OK && i < list.count; i++) {
    status = rk_game_copy(game, &children[i], message);
    if (status == RK_OK)
      status = rk_game_push(children[i], list.moves[result->moves[i].index], message);
  }
  options.depth--;
  if (status == RK_OK)
    status =
        count(backend, children, list.count, &options, result->columns, result->parts, message);
  for (size_t i = 0; i < list.count; i++) rk_game_free(children[i]);

  for (size_t i = 0; status == RK_OK && i < list.count * result->columns; i++) {
    rk_count *const total = &result->totals[i % result->columns];
    *total = count_of(wide_of(*total) + wide_of(result->parts[i]));
    if (wide_of(*total) < wide_of(result->parts[i])) status = count_overflowed(message);
  }
  // At depth 1 the statistics are of the very moves that divide the count.
  if (status == RK_OK && options.depth++ == 0)
    status = count(backend, &game, 1, &options, result->columns, result->totals, message);
  return status;
}

typedef struct {
  const char *name;
  rk_count count;
} Row;

enum { STAT_ROWS = RK_STAT_COUNT + 1 };

// The statistics after the nodes, and the sums of the four kinds of check and of mate.
static void stat_rows(const Result *result, Row rows[STAT_ROWS]) {
  Wide sum = 0;
  for (rk_stat stat = RK_STAT_CAPTURES; stat < RK_STAT_COUNT; stat++) {
    *rows++ = (Row){rk_stat_name(stat), result->totals[stat]};
    const bool first = stat == RK_STAT_DIRECT_CHECKS || stat == RK_STAT_DIRECT_MATES;
    sum = (first ? 0 : sum) + wide_of(result->totals[stat]);
    if (stat == RK_STAT_DOUBLE_DISCOVERED_CHECKS) *rows++ = (Row){"total_checks", count_of(sum)};
    if (stat == RK_STAT_DOUBLE_DISCOVERED_MATES) *rows++ = (Row){"total_mates", count_of(sum)};
  }
}

static json_t *count_json(rk_count count) { return json_string(count_text(count).text); }

static void print_as_json(const Options *options, const rk_backend *backend, const rk_game *game,
                          const Result *result) {
  char fen[RK_FEN_SIZE];
  rk_game_fen(game, fen);
  json_t *object = json_pack("{ss si so sf ss}", "fen", fen, "depth", options->perft.depth, "nodes",
                             count_json(result->totals[0]), "seconds", result->seconds, "backend",
                             rk_backend_name(backend));
  if (options->divide) {
    json_t *parts = json_object();
    for (size_t i = 0; i < result->move_count; i++)
      append_json(&parts, result->moves[i].text, count_json(result->parts[i * result->columns]));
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

static void print_as_text(const Options *options, const Result *result) {
  if (!options->perftree)
    note("%.3f s, %.4g G nodes/s", result->seconds,
         (double)wide_of(result->totals[0]) / result->seconds / 1e9);
  for (size_t i = 0; i < result->move_count; i++)
    printf("%s%s %s\n", result->moves[i].text, options->perftree ? "" : ":",
           count_text(result->parts[i * result->columns]).text);
  if (options->divide || options->perftree) puts("");
  if (options->stats) {
    Row rows[STAT_ROWS];
    stat_rows(result, rows);
    for (int i = 0; i < STAT_ROWS; i++)
      printf("%-25s %s\n", rows[i].name, count_text(rows[i].count).text);
    puts("");
  }
  printf("%s%s\n", options->perftree ? "" : "Nodes searched: ", count_text(result->totals[0]).text);
}

int perft_command(const Options *options) {
  static Result result;
  result.columns = options->stats ? RK_STAT_COUNT : 1;
  rk_game *game = NULL;
  rk_backend *backend = NULL;
  rk_message message;
  rk_status status = open_position(options, &game, &message);
  if (status == RK_OK) status = open_backend(options, &backend, &message);
  if (status == RK_OK) {
    Progress progress;
    const rk_perft_options perft = start_progress(options, &progress);
    status = (options->divide || options->perftree) && perft.depth > 0
                 ? divide(backend, game, perft, &result, &message)
                 : count(backend, &game, 1, &perft, result.columns, result.totals, &message);
    result.seconds = end_progress(&progress);
  }
  if (status == RK_OK && options->json) print_as_json(options, backend, game, &result);
  if (status == RK_OK && !options->json) print_as_text(options, &result);
  rk_backend_close(backend);
  rk_game_free(game);
  return finish(status, &message);
}

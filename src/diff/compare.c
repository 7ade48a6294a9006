#include "src/diff/compare.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/count.h"
#include "src/base/message.h"

// Counts a position, which differs if `detail` says anything.
static void record(Comparison *comparison, const rk_game *game, const rk_message *detail) {
  comparison->compared++;
  if (!detail->text[0] || comparison->different++ > 0) return;
  comparison->game = game;
  comparison->detail = *detail;
}

static size_t occurrences(rk_move_list list, rk_move move) {
  size_t count = 0;
  for (size_t i = 0; i < list.count; i++) count += list.moves[i] == move;
  return count;
}

static void compare_lists(const rk_game *game, const rk_move_list lists[2],
                          Comparison *comparison) {
  rk_message detail = {""};
  for (int side = 0; side < 2; side++) {
    for (size_t i = 0; i < lists[side].count; i++) {
      const rk_move move = lists[side].moves[i];
      const size_t first = occurrences(lists[0], move), second = occurrences(lists[1], move);
      if (first == 1 && second == 1) continue;
      char text[RK_MOVE_TEXT_SIZE];
      rk_move_text(game, move, text);
      set_message(&detail, "%s is listed %zu times against %zu", text, first, second);
    }
  }
  record(comparison, game, &detail);
}

rk_status compare_moves(rk_backend *a, rk_backend *b, Games games, Comparison *comparison,
                        rk_message *message) {
  const size_t count = games.count;
  rk_move_list *const lists = calloc(2 * count + 1, sizeof *lists);
  if (!lists) return out_of_memory(message);
  rk_status status = rk_legal_moves(a, game_list(games), count, lists, message);
  if (status == RK_OK) status = rk_legal_moves(b, game_list(games), count, lists + count, message);
  for (size_t i = 0; status == RK_OK && i < count; i++)
    compare_lists(games.games[i], (rk_move_list[]){lists[i], lists[count + i]}, comparison);
  free(lists);
  return status;
}

rk_status compare_perft(rk_backend *a, rk_backend *b, Games games, const rk_perft_options *options,
                        int columns, Comparison *comparison, rk_message *message) {
  const size_t cells = games.count * columns;
  rk_count *const counts = calloc(2 * cells + 1, sizeof *counts);
  rk_status status = counts ? RK_OK : out_of_memory(message);
  for (int side = 0; status == RK_OK && side < 2; side++)
    status = (columns == 1 ? rk_perft : rk_perft_stats)(side ? b : a, game_list(games), games.count,
                                                        options, counts + side * cells, message);
  for (size_t i = 0; status == RK_OK && i < games.count; i++) {
    rk_message detail = {""};
    for (int column = columns; column-- > 0;) {
      const rk_count first = counts[i * columns + column],
                     second = counts[cells + i * columns + column];
      if (wide_of(first) == wide_of(second)) continue;
      char texts[2][RK_COUNT_TEXT_SIZE];
      rk_count_text(first, texts[0]);
      rk_count_text(second, texts[1]);
      set_message(&detail, "%s at depth %d: %s against %s", rk_stat_name((rk_stat)column),
                  options->depth, texts[0], texts[1]);
    }
    record(comparison, games.games[i], &detail);
  }
  free(counts);
  return status;
}

rk_status compare_unique(rk_backend *a, rk_backend *b, Games games, const rk_perft_options *options,
                         Comparison *comparison, rk_message *message) {
  for (size_t i = 0; i < games.count; i++) {
    uint64_t first[RK_MAX_DEPTH + 1], second[RK_MAX_DEPTH + 1];
    rk_status status = rk_unique(a, games.games[i], options, first, message);
    if (status == RK_OK) status = rk_unique(b, games.games[i], options, second, message);
    if (status != RK_OK) return status;
    rk_message detail = {""};
    for (int ply = options->depth; ply >= 0; ply--)
      if (first[ply] != second[ply])
        set_message(&detail, "distinct positions at ply %d: %" PRIu64 " against %" PRIu64, ply,
                    first[ply], second[ply]);
    record(comparison, games.games[i], &detail);
  }
  return RK_OK;
}

// The fp32 figures are ten times the gap between Lc0's fp32 and double precision on trained
// networks. The fp16 share is the gap between Lc0's own fp16 and fp32.
Tolerance tolerance_of(rk_precision precision) {
  return precision == RK_PRECISION_FP16 ? (Tolerance){0.011F, 0.25F, 0.011F}
                                        : (Tolerance){5e-4F, 5e-3F, 5e-4F};
}

static float gap(const char *what, const char *move, float a, float b, float allowed,
                 rk_message *detail) {
  if (!(fabsf(a - b) <= allowed) && !detail->text[0])
    set_message(detail, "%s%s: %.7g against %.7g, with %g allowed", what, move, a, b, allowed);
  return fabsf(a - b);
}

void compare_evaluation(const rk_game *game, const rk_evaluation *a, const rk_evaluation *b,
                        Tolerance tolerance, Comparison *comparison) {
  rk_message detail = {""};
  if (a->move_count != b->move_count)
    set_message(&detail, "%zu legal moves against %zu", a->move_count, b->move_count);
  float worst = gap("q", "", a->q, b->q, tolerance.share, &detail);
  for (int i = 0; i < 3; i++)
    worst = fmaxf(worst, gap("wdl", "", a->wdl[i], b->wdl[i], tolerance.share, &detail));
  gap("moves left", "", a->moves_left, b->moves_left,
      tolerance.moves_left * fmaxf(1, b->moves_left), &detail);

  for (const rk_policy_entry *wanted = b->policy; wanted < b->policy + b->move_count; wanted++) {
    rk_policy_entry found = {NAN, NAN, 0};
    for (size_t i = 0; i < a->move_count; i++)
      if (a->policy[i].move == wanted->move) found = a->policy[i];
    char move[RK_MOVE_TEXT_SIZE];
    rk_move_text(game, wanted->move, move);
    worst = fmaxf(worst, gap("probability of ", move, found.probability, wanted->probability,
                             tolerance.share, &detail));
    gap("index of ", move, found.index, wanted->index, 0, &detail);
    gap("logit of ", move, found.logit, wanted->logit, tolerance.logit, &detail);
  }
  comparison->worst = fmax(comparison->worst, worst);
  record(comparison, game, &detail);
}

rk_status compare_network(Side a, Side b, const rk_net *net, rk_history history, Games games,
                          Comparison *comparison, rk_message *message) {
  const size_t count = games.count;
  rk_evaluation *const results = calloc(2 * count + 1, sizeof *results);
  rk_evaluator *evaluators[2] = {NULL, NULL};
  rk_status status = results ? RK_OK : out_of_memory(message);
  for (int i = 0; status == RK_OK && i < 2; i++) {
    const Side side = i ? b : a;
    status = rk_evaluator_open(side.backend, net, &(rk_eval_options){side.precision, history},
                               &evaluators[i], message);
    if (status == RK_OK)
      status = rk_evaluate(evaluators[i], game_list(games), count, results + i * count, message);
  }
  for (size_t i = 0; status == RK_OK && i < count; i++)
    compare_evaluation(games.games[i], &results[i], &results[count + i],
                       tolerance_of(rk_evaluator_precision(evaluators[0])), comparison);
  rk_evaluator_close(evaluators[0]);
  rk_evaluator_close(evaluators[1]);
  free(results);
  return status;
}

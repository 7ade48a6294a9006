// rookery eval
#include "src/chess/game.h"
#include "src/cli/stream.h"

typedef struct {
  rk_net *net;
  rk_evaluator *evaluator;
  rk_evaluation results[STREAM_BATCH];
} Judge;

static rk_status compute(void *context, const rk_game *const *games, size_t count,
                         rk_message *message) {
  Judge *const judge = context;
  return rk_evaluate(judge->evaluator, games, count, judge->results, message);
}

static json_t *describe(const void *context, const rk_game *game, size_t index) {
  const Judge *const judge = context;
  const rk_evaluation *const result = &judge->results[index];
  NamedMove named[MAX_LEGAL_MOVES];
  for (size_t i = 0; i < result->move_count; i++) {
    rk_move_text(game, result->policy[i].move, named[i].text);
    named[i].index = (uint16_t)i;
  }
  sort_by_text(named, result->move_count);
  json_t *policy = json_object();
  for (size_t i = 0; i < result->move_count; i++)
    append_json(&policy, named[i].text, json_real(result->policy[named[i].index].probability));

  char fen[RK_FEN_SIZE];
  rk_game_fen(game, fen);
  const float *const wdl = result->wdl;
  return json_pack(
      "{ss sf so so so}", "fen", fen, "q", result->q, "wdl",
      rk_net_has_wdl(judge->net) ? json_pack("[fff]", wdl[0], wdl[1], wdl[2]) : json_null(),
      "moves_left", rk_net_has_moves_left(judge->net) ? json_real(result->moves_left) : json_null(),
      "policy", policy);
}

int eval_command(const Options *options) {
  static Judge judge;
  rk_backend *backend = NULL;
  rk_message message;
  rk_status status = options->net
                         ? rk_net_load(options->net, &judge.net, &message)
                         : failure(&message, RK_BAD_INPUT, "name an Lc0 weights file with --net");
  if (status == RK_OK) status = open_backend(options, &backend, &message);
  if (status == RK_OK)
    status = rk_evaluator_open(backend, judge.net, &options->eval, &judge.evaluator, &message);
  const int result = status == RK_OK ? run_stream(options, &(Stream){compute, describe, &judge})
                                     : finish(status, &message);
  rk_evaluator_close(judge.evaluator);
  rk_backend_close(backend);
  rk_net_free(judge.net);
  return result;
}

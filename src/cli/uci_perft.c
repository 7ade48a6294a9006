// go perft
#include "src/cli/report.h"
#include "src/cli/uci_engine.h"

// Scripts put `isready` or `quit` straight after `go perft`, and expect the count first.
static bool goes_on(double done, void *input) {
  (void)done;
  const Line *const line = peek_line(input, false);
  return !line || line->verb != VERB_STOP;
}

static rk_status divide(Engine *engine, int depth, rk_count *total, rk_message *message) {
  rk_move moves[RK_MAX_MOVES];
  NamedMove names[RK_MAX_MOVES];
  rk_count parts[RK_MAX_MOVES];
  rk_game *children[RK_MAX_MOVES] = {0};
  const size_t count = rk_game_legal_moves(engine->game, moves);
  rk_status status = RK_OK;
  for (size_t i = 0; status == RK_OK && i < count; i++) {
    names[i].index = (uint16_t)i;
    rk_move_text(engine->game, moves[i], names[i].text);
    status = rk_game_copy(engine->game, &children[i], message);
    if (status == RK_OK) status = rk_game_push(children[i], moves[i], message);
  }
  const rk_perft_options options = {depth - 1, .progress = goes_on, .context = engine->input};
  if (status == RK_OK)
    status = rk_perft(engine->backend, (const rk_game *const *)children, count, &options, parts,
                      message);
  for (size_t i = 0; i < count; i++) rk_game_free(children[i]);
  if (status != RK_OK) return status;

  sort_by_text(names, count);
  Wide sum = 0;
  for (size_t i = 0; i < count; i++) {
    printf("%s: %s\n", names[i].text, count_text(parts[names[i].index]).text);
    if (__builtin_add_overflow(sum, wide_of(parts[i]), &sum)) {
      *message = (rk_message){"the count passes 128 bits"};
      return RK_FAILURE;
    }
  }
  *total = count_of(sum);
  return RK_OK;
}

void divide_and_answer(Engine *engine, int depth) {
  if (depth > RK_MAX_DEPTH) {
    tell("error: go perft: the limit is depth %d", RK_MAX_DEPTH);
    return;
  }
  rk_message message;
  rk_count total = {1};
  rk_status status = load_backend(engine, &message);
  if (status == RK_OK && depth > 0) status = divide(engine, depth, &total, &message);
  if (status == RK_OK)
    say("\nNodes searched: %s\n", count_text(total).text);
  else
    tell("error: go perft: %s", message.text);
}

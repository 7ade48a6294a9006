// rookery moves
#include "src/chess/game.h"
#include "src/cli/stream.h"

typedef struct {
  rk_backend *backend;
  rk_move_list lists[STREAM_BATCH];
} Lister;

static rk_status compute(void *context, const rk_game *const *games, size_t count,
                         rk_message *message) {
  Lister *const lister = context;
  return rk_legal_moves(lister->backend, games, count, lister->lists, message);
}

static json_t *describe(const void *context, const rk_game *game, size_t index) {
  const rk_move_list list = ((const Lister *)context)->lists[index];
  NamedMove named[MAX_LEGAL_MOVES];
  for (size_t i = 0; i < list.count; i++) rk_move_text(game, list.moves[i], named[i].text);
  sort_by_text(named, list.count);
  json_t *moves = json_array();
  for (size_t i = 0; i < list.count; i++) append_json(&moves, NULL, json_string(named[i].text));
  char fen[RK_FEN_SIZE];
  rk_game_fen(game, fen);
  return json_pack("{ss so}", "fen", fen, "moves", moves);
}

int moves_command(const Options *options) {
  static Lister lister;
  rk_message message;
  const rk_status status = open_backend(options, &lister.backend, &message);
  const int result = status == RK_OK ? run_stream(options, &(Stream){compute, describe, &lister})
                                     : finish(status, &message);
  rk_backend_close(lister.backend);
  return result;
}

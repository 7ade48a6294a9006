#include "offload/net/worker.h"

#include <string.h>

#include "offload/chess/convert.h"
#include "offload/net/run.h"
#include "src/core/backend.h"

enum {
  BATCH_MOVES = 1 << 18, // played in all the games of a request
  EARLY_ENTRIES = 256,   // are downloaded with the results, which saves a small request a copy
  EARLY_BYTES = EARLY_ENTRIES * sizeof(rk_policy_entry),
};
_Static_assert(+BATCH_MOVES >= +RK_MAX_GAME_PLIES, "any one game must fit");
_Static_assert(+EARLY_ENTRIES <= +MAX_MOVES, "one position has room for them");

// What goes to the device, in one copy.
struct Request {
  uint32_t entries;   // MoveLists counts here, so that the copy clears it
  GameRecord games[]; // and their moves after the last
};

EvalWorker open_worker(const Model *model, rk_history history, uint32_t batch) {
  Pool *const pool = model->pool;
  const size_t request_bytes =
      sizeof(Request) + batch * sizeof(GameRecord) + BATCH_MOVES * sizeof(rk_move);
  const size_t early_bytes = batch * sizeof(NetResult) + EARLY_BYTES;
  EvalWorker worker = {
      model,
      history,
      .space = allocate_workspace(model, batch),
      .request = pool_alloc(pool, request_bytes),
      .host_request = transfer_alloc(pool->device, request_bytes),
      .replayed = pool_alloc(pool, (batch + BATCH_MOVES) * sizeof(GamePosition)),
      .histories = pool_alloc(pool, batch * sizeof(History)),
      .lists = {pool_alloc(pool, batch * sizeof(uint16_t[MAX_MOVES])),
                pool_alloc(pool, batch * sizeof(Span))},
      .results = pool_alloc(pool, batch * (sizeof(NetResult) + sizeof(rk_policy_entry[MAX_MOVES]))),
      .host_results = transfer_alloc(pool->device, early_bytes),
  };
  worker.lists.used = (uint32_t *)worker.request;
  pool->failed |= !worker.host_request || !worker.host_results;
  if (!pool->failed) device_zero(pool->device, worker.results, early_bytes); // all are copied
  return worker;
}

void close_worker(const EvalWorker *worker) {
  transfer_free(worker->model->pool->device, worker->host_request);
  transfer_free(worker->model->pool->device, worker->host_results);
}

size_t pack_games(const rk_game *const *games, uint32_t count, GameRecord *records) {
  rk_move *const moves = (rk_move *)(records + count);
  uint32_t first = 0;
  for (uint32_t i = 0; i < count; i++) {
    const rk_game *const game = games[i];
    const Position *const start = &game->recent.position;
    const uint32_t length = (uint32_t)recent_moves(game);
    records[i] = (GameRecord){board_of(start), board_of(&game->last), first,
                              length,          start->clock,          start->black_to_move};
    if (length > 0) memcpy(moves + first, game->moves + game->recent.ply, length * sizeof *moves);
    first += length;
  }
  return count * sizeof *records + first * sizeof *moves;
}

// Puts as many games as fit in a request. Gives their number, and returns its size.
static size_t write_request(Request *request, const rk_game *const *games, size_t available,
                            uint32_t *count) {
  size_t total = 0;
  for (*count = 0; *count < available; ++*count) {
    total += recent_moves(games[*count]);
    if (total > BATCH_MOVES) break;
  }
  request->entries = 0;
  return sizeof *request + pack_games(games, *count, request->games);
}

bool run_request(const EvalWorker *worker, const rk_game *const *games, size_t available,
                 uint32_t *count) {
  const Model *const model = worker->model;
  const Device *const device = model->pool->device;
  const size_t bytes = write_request(worker->host_request, games, available, count);
  const uint32_t taken = *count;
  const GameRecord *const records = worker->request->games;
  if (!device_upload(device, worker->request, worker->host_request, bytes)) return false;
  replay_games(device, records, (const rk_move *)(records + taken), taken, model->net->input_format,
               worker->history, worker->replayed, worker->histories, worker->lists);
  run_model(device, model, &worker->space, worker->histories, taken, worker->workers);
  finish_outputs(device, worker->space.heads, worker->histories, worker->lists, taken, 1,
                 worker->results, (rk_policy_entry *)(worker->results + taken));
  return device_download(device, worker->host_results, worker->results,
                         taken * sizeof(NetResult) + EARLY_BYTES);
}

bool fetch_activations(const EvalWorker *worker, uint32_t count, const rk_evaluator *evaluator,
                       size_t first) {
  for (int place = 0; place < evaluator->layers.count; place++)
    if (!device_download(worker->model->pool->device, activations_at(evaluator, place, first),
                         exported_layer(worker->model, &worker->space, ACTIVATIONS, place),
                         count * evaluator->layer_size * sizeof(float)))
      return false;
  return true;
}

bool fetch_policies(const EvalWorker *worker, uint32_t count, size_t total,
                    rk_policy_entry *entries) {
  if (total > EARLY_ENTRIES)
    return device_download(worker->model->pool->device, entries, worker->results + count,
                           total * sizeof *entries);
  memcpy(entries, worker->host_results + count, total * sizeof *entries);
  return true;
}

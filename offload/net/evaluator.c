// Games go to the device as a board and moves, and only legal moves come back.
#include "offload/net/evaluator.h"

#include <stdlib.h>
#include <string.h>

#include "offload/backend.h"
#include "offload/chess/convert.h"
#include "offload/net/model.h"
#include "src/base/array.h"
#include "src/base/message.h"

enum {
  GPU_BATCH = 2048,
  THREAD_BATCH = 16,     // a CPU thread's share, which stays in its cache
  BATCH_MOVES = 1 << 18, // played in all the games of a batch
};
_Static_assert(+BATCH_MOVES >= +RK_MAX_GAME_PLIES, "any one game must fit");

// What goes to the device, in one copy.
typedef struct {
  uint32_t used_links;
  GameRecord games[]; // and their moves after the last
} Request;

typedef struct {
  rk_evaluator base;
  Pool pool;
  Model model;
  uint32_t batch;

  // On the device.
  Request *request;
  Moment *trail;
  History *histories;
  Board *boards;
  Link *links;
  Span *spans;
  Verdict *verdicts;
  rk_policy_entry *entries;
  float *embeddings;

  // On the host.
  Request *host_request;
  Verdict *host_verdicts;
  rk_policy_entry *policies; // of a whole call
  float *host_embeddings;
  size_t policy_capacity, embedding_capacity;
} Evaluator;

static size_t embedding_size(const Evaluator *self) {
  return self->base.options.embedding ? 64 * self->model.net->input.outputs : 0;
}

void close_evaluator(rk_evaluator *evaluator) {
  Evaluator *const self = (Evaluator *)evaluator;
  const Device *const device = self->pool.device;
  transfer_free(device, self->host_request);
  transfer_free(device, self->host_verdicts);
  transfer_free(device, self->policies);
  free(self->host_embeddings);
  free(self->model.steps);
  pool_free(&self->pool);
  free(self);
}

rk_status open_evaluator(rk_backend *backend, const rk_net *net, const rk_eval_options *options,
                         rk_evaluator **evaluator, rk_message *message) {
  const Device *const device = device_of(backend);
  Evaluator *const self = calloc(1, sizeof *self);
  if (!self) return out_of_memory(message);
  Pool *const pool = &self->pool;
  self->base = (rk_evaluator){backend, *options};
  pool->device = device;
  plan_model(pool, net, options->precision == RK_PRECISION_FP16, &self->model);
  const size_t batch = self->batch =
      allocate_slots(&self->model, device->gpu ? GPU_BATCH : THREAD_BATCH * device->teams);
  if (options->embedding)
    self->embeddings = pool_alloc(pool, batch * embedding_size(self) * sizeof(float));

  const size_t request_bytes =
      sizeof(Request) + batch * sizeof(GameRecord) + BATCH_MOVES * sizeof(rk_move);
  self->request = pool_alloc(pool, request_bytes);
  self->trail = pool_alloc(pool, (batch + BATCH_MOVES) * sizeof(Moment));
  self->histories = pool_alloc(pool, batch * sizeof(History));
  self->boards = pool_alloc(pool, batch * sizeof(Board));
  self->links = pool_alloc(pool, batch * MAX_MOVES * sizeof(Link));
  self->spans = pool_alloc(pool, batch * sizeof(Span));
  self->verdicts = pool_alloc(pool, batch * sizeof(Verdict));
  self->entries = pool_alloc(pool, batch * MAX_MOVES * sizeof(rk_policy_entry));
  self->host_request = transfer_alloc(device, request_bytes);
  self->host_verdicts = transfer_alloc(device, batch * sizeof(Verdict));
  if (pool->failed || !self->host_request || !self->host_verdicts) {
    close_evaluator(&self->base);
    return failure(message, RK_FAILURE, "the network does not fit in the %s's memory",
                   backend->name);
  }
  *evaluator = &self->base;
  return RK_OK;
}

// Puts as many games as fit in the host's request. Gives their number, and returns its size.
static size_t write_request(Evaluator *self, const rk_game *const *games, size_t available,
                            uint32_t *count) {
  size_t total = 0;
  for (*count = 0; *count < available && *count < self->batch; ++*count) {
    total += games[*count]->length;
    if (total > BATCH_MOVES) break;
  }
  Request *const request = self->host_request;
  rk_move *const moves = (rk_move *)(request->games + *count);
  uint32_t first = 0;
  request->used_links = 0;
  for (uint32_t i = 0; i < *count; i++) {
    const rk_game *const game = games[i];
    request->games[i] = (GameRecord){board_of(&game->start), first, (uint32_t)game->length,
                                     game->start.clock, game->start.black_to_move};
    if (game->length > 0) memcpy(moves + first, game->moves, game->length * sizeof *moves);
    first += game->length;
  }
  return (size_t)((char *)(moves + first) - (char *)request);
}

// Makes room for `count` policy entries, and keeps the first `kept`.
static bool grow_policies(Evaluator *self, size_t kept, size_t count) {
  if (count <= self->policy_capacity && self->policies) return true;
  const Device *const device = self->pool.device;
  rk_policy_entry *const grown = transfer_alloc(device, 2 * count * sizeof *grown);
  if (!grown) return false;
  if (self->policies) memcpy(grown, self->policies, kept * sizeof *grown);
  transfer_free(device, self->policies);
  self->policies = grown;
  self->policy_capacity = 2 * count;
  return true;
}

// Leaves the verdicts on the host, and the embeddings from place `first` on. False if a copy
// failed.
static bool run_batch(Evaluator *self, size_t request_bytes, uint32_t count, size_t first) {
  const Device *const device = self->pool.device;
  const Model *const model = &self->model;
  const GameRecord *const games = self->request->games;
  if (!device_upload(device, self->request, self->host_request, request_bytes)) return false;
  replay_games(device, games, (const rk_move *)(games + count), count, model->net->input_format,
               self->base.options.history, self->trail, self->histories, self->boards);
  list_links(device, self->boards, count, self->links, count * MAX_MOVES,
             &self->request->used_links, self->spans);
  run_model(model, self->histories, count);
  finish_outputs(device, model->heads, self->histories, self->links, self->spans, count,
                 self->verdicts, self->entries);
  const int channels = model->net->input.outputs;
  if (self->embeddings)
    export_rows(device, model->slots[BODY], (int)count * 64, padding_of(channels, 1).padded,
                channels, model->half, self->embeddings);
  return device_download(device, self->host_verdicts, self->verdicts, count * sizeof(Verdict)) &&
         device_download(device, self->host_embeddings + first * embedding_size(self),
                         self->embeddings, count * embedding_size(self) * sizeof(float));
}

rk_status evaluate(rk_evaluator *evaluator, const rk_game *const *games, size_t count,
                   rk_evaluation *evaluations, rk_message *message) {
  Evaluator *const self = (Evaluator *)evaluator;
  const Device *const device = self->pool.device;
  size_t *const places = calloc(count + 1, sizeof *places); // `policies` may still move
  const size_t each = embedding_size(self);
  rk_status status = places && GROW(self->host_embeddings, self->embedding_capacity, count * each)
                         ? RK_OK
                         : out_of_memory(message);
  uint32_t taken = 0;
  for (size_t first = 0, total = 0; status == RK_OK && first < count; first += taken) {
    const size_t bytes = write_request(self, games + first, count - first, &taken);
    const bool copied = run_batch(self, bytes, taken, first);
    size_t moves = 0;
    for (uint32_t i = 0; copied && i < taken; i++) {
      const Verdict v = self->host_verdicts[i];
      evaluations[first + i] = (rk_evaluation){
          v.q, {v.wdl[0], v.wdl[1], v.wdl[2]}, v.moves_left, .move_count = v.policy.count};
      if (each) evaluations[first + i].embedding = self->host_embeddings + (first + i) * each;
      places[first + i] = total + v.policy.first;
      moves += v.policy.count;
    }
    if (!grow_policies(self, total, total + moves))
      status = out_of_memory(message);
    else if (!copied || !device_download(device, self->policies + total, self->entries,
                                         moves * sizeof(rk_policy_entry)))
      status = device_lost(device, message);
    total += moves;
  }
  for (size_t i = 0; status == RK_OK && i < count; i++)
    evaluations[i].policy = self->policies + places[i];
  free(places);
  return status;
}

// A worker of the evaluator: the buffers with which one host thread runs one request at a time on a
// device. Each game is uploaded as a board and moves, and only the values and the legal moves'
// policy entries are downloaded.
#pragma once

#include "offload/net/model.h"

typedef struct Request Request;

typedef struct {
  const Model *model;
  rk_history history;
  int workers; // the number that run during this call, including this one

  Workspace space;
  Request *request, *host_request;
  GamePosition *replayed;
  History *histories;
  MoveLists lists;
  NetResult *results, *host_results; // a request's policy entries follow its last result
} EvalWorker;

static inline size_t recent_moves(const rk_game *game) { return game->length - game->recent.ply; }

// Writes a record for each game, and after the last their recent moves. Returns the bytes of both.
size_t pack_games(const rk_game *const *games, uint32_t count, GameRecord *records);

// For requests of up to `batch` positions. Check the model's pool afterwards.
EvalWorker open_worker(const Model *model, rk_history history, uint32_t batch);
void close_worker(const EvalWorker *worker);

// Evaluates as many of the games as fit in a request, and gives their number. Leaves their results
// in `host_results`. These three return false if a copy failed.
bool run_request(const EvalWorker *worker, const rk_game *const *games, size_t available,
                 uint32_t *count);

// Copies the last request's activations to the evaluator's, from its position `first` on.
bool fetch_activations(const EvalWorker *worker, uint32_t count, const rk_evaluator *evaluator,
                       size_t first);

// The last request's policy entries. `total` is their number.
bool fetch_policies(const EvalWorker *worker, uint32_t count, size_t total,
                    rk_policy_entry *entries);

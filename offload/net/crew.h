// One request at a time on a device: games go there as a board and moves, and only values and legal
// moves come back. A crew has the memory for that, and serves one host thread.
#pragma once

#include "offload/net/model.h"

typedef struct Request Request;

typedef struct {
  const Model *model;
  rk_history history;
  size_t embedding_size; // of a position; 0 if it is not wanted

  Workspace space;
  Request *request, *host_request;
  Moment *trail;
  History *histories;
  MoveLists lists;
  Verdict *verdicts, *host_verdicts; // the policy entries follow a request's last
  float *embeddings;
} Crew;

static inline size_t recent_moves(const rk_game *game) { return game->length - game->recent.ply; }

// Writes a record for each game, and after the last their recent moves. Returns the bytes of both.
size_t pack_games(const rk_game *const *games, uint32_t count, GameRecord *records);

// For requests of up to `batch` positions. Check the model's pool afterwards.
Crew open_crew(const Model *model, rk_history history, size_t embedding_size, uint32_t batch);
void close_crew(const Crew *crew);

// Evaluates as many of the games as fit in a request, and gives their number. Leaves their verdicts
// in `host_verdicts`, and writes any embeddings. These two return false if a copy failed.
bool run_request(const Crew *crew, const rk_game *const *games, size_t available, uint32_t *count,
                 float *embeddings);

// The last request's policy entries. `total` is their number.
bool fetch_policies(const Crew *crew, uint32_t count, size_t total, rk_policy_entry *entries);

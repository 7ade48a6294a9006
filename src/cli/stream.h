// Turning a file of positions into a line of JSON for each, a batch at a time.
#pragma once

#include "src/cli/report.h"

enum { STREAM_BATCH = 4096 };

typedef struct {
  // Works on up to STREAM_BATCH games.
  rk_status (*compute)(void *context, const rk_game *const *games, size_t count,
                       rk_message *message);

  // The result for one of the last batch. Several threads call it at once.
  json_t *(*describe)(const void *context, const rk_game *game, size_t index);

  void *context;
} Stream;

// Returns the exit status.
int run_stream(const Options *options, const Stream *stream);

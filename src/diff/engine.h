// Another program's move generator as a backend, which can only list moves and count.
#pragma once

#include "src/diff/diff.h"

typedef struct {
  const char *command; // a program's path, or a line for the shell
  bool script;         // it is run for each count, as perftree does; otherwise it speaks UCI
  bool chess960;       // a UCI engine is told of Chess960 for all positions, not just where needed
  double timeout;      // in seconds, for one answer
  void (*on_step)(void *context, const char *who); // as in DiffOptions
  void *context;
} EngineOptions;

// The caller ignores SIGPIPE, and `options` outlive the engine. A program that does not start or
// does not speak its protocol is RK_BAD_INPUT.
rk_status open_engine(const EngineOptions *options, rk_backend **backend, rk_message *message);

// Stops the program, and frees the backend.
void close_engine(rk_backend *backend);

bool is_engine(const rk_backend *backend);

typedef struct {
  Finding finding;
  const rk_game *game;
} EngineFault;

// After a call that gave RK_FAILURE: how the program failed and where. NULL if it did not, or if
// the backend is no engine.
const EngineFault *engine_fault(const rk_backend *backend);

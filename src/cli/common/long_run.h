// What perft and unique share: a count in work units, with its options, checkpoint and progress.
#pragma once

#include <jansson.h>
#include <rookery/runs.h>

#include "src/cli/common/command.h"
#include "src/cli/common/progress.h"

typedef struct {
  const char *checkpoint; // NULL unless given
  double verify;
  size_t units; // 0 unless given
} LongRunOptions;

// --checkpoint, --verify and --units.
OptionGroup long_run_group(LongRunOptions *options);

typedef struct {
  rk_game *game;
  rk_run *run;
  Progress progress;
  size_t resumed; // the units that the checkpoint had counted
} LongRun;

// rk_run_open, or rk_run_open_unique.
typedef rk_status RunOpener(rk_backend *backend, const rk_game *game, const rk_run_options *options,
                            rk_run **run, rk_message *message);

// Opens the run of `self->game`. `wanted` need not have what `options` does, nor a progress
// callback.
rk_status open_long_run(const LongRunOptions *options, RunOpener *open, rk_run_options wanted,
                        rk_backend *backend, LongRun *self, rk_message *message);

// Frees the run and the game.
void close_long_run(LongRun *self);

// Adds "units" to a result, unless the run was an ordinary count.
void append_units(const LongRunOptions *options, const LongRun *self, json_t **object);

void note_verified_units(const LongRunOptions *options, const LongRun *self);

// The parts of `perft` that rookery-mpi shares.
#pragma once

#include <rookery/runs.h>

#include "src/cli/backends.h"

enum {
  PERFT_TAKES =
      TAKES_POSITION | TAKES_TEAMS | TAKES_MEMORY | TAKES_DEDUP | TAKES_BREAKDOWN | TAKES_DEVICES
};

typedef struct {
  rk_game *game;
  rk_run *run;
  Progress progress;
  size_t resumed; // the units that the checkpoint had counted
} Perft;

// Opens the run of `perft->game`, for that many workers.
rk_status start_perft(const Options *options, rk_backend *backend, size_t workers, Perft *perft,
                      rk_message *message);

// Prints the result, or else the failure, and frees the run and the game. Returns the exit status.
int end_perft(const Options *options, const rk_backend *backend, Perft *perft, rk_status status,
              rk_message *message);

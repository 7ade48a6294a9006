// Starting a perft run and printing its result, in rookery and in rookery-mpi.
#pragma once

#include "src/cli/perft/options.h"

// Opens the run of `perft->game`, for that many workers.
rk_status start_perft(const PerftOptions *options, rk_backend *backend, size_t workers,
                      LongRun *perft, rk_message *message);

// Prints the result, or else the failure, and frees the run and the game. Returns the exit status.
int end_perft(const PerftOptions *options, const rk_backend *backend, LongRun *perft,
              rk_status status, rk_message *message);

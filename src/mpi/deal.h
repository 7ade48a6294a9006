// Dealing a run's units over MPI_COMM_WORLD. Rank 0 has the run, and every rank counts. MPI must
// allow other threads beside the one that calls it.
#pragma once

#include <rookery/runs.h>

// Rank 0's part. It returns once every rank has been sent away, which with no run is at once. A
// failure of the count stays in the run; after any other, the ranks are still waiting.
rk_status lead_ranks(rk_run *run, rk_backend *backend, rk_message *message);

// Each other rank's part. After a failure, rank 0 is still waiting.
rk_status follow_rank_0(rk_backend *backend, const rk_perft_options *options, rk_message *message);

// This rank's place among those on its machine. Every rank must call it.
int rank_on_machine(void);

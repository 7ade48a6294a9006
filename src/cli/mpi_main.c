// rookery-mpi perft
#include <mpi.h>
#include <stdlib.h>

#include "src/cli/common/backend_options.h"
#include "src/cli/common/backends.h"
#include "src/cli/common/command.h"
#include "src/cli/common/dispatch.h"
#include "src/cli/common/position.h"
#include "src/cli/common/report.h"
#include "src/cli/perft/options.h"
#include "src/cli/perft/run.h"
#include "src/core/message.h"
#include "src/mpi/distribute.h"

// The devices that --device all would take.
static DeviceList preferred_devices(void) {
  DeviceList list = {0};
  for (int number = 0; number < rk_device_count() && list.count < MAX_DEVICES; number++)
    if (rk_device_preferred(number)) list.numbers[list.count++] = number;
  return list;
}

// The ranks of a node take its devices round-robin, or those that --device lists.
static rk_status open_own_backend(const BackendOptions *options, rk_backend **backend,
                                  rk_message *message) {
  const DeviceList list = options->devices.count ? options->devices : preferred_devices();
  const int local_rank = node_local_rank();
  BackendOptions own = *options;
  own.device = list.count ? list.numbers[local_rank % list.count] : 0;
  return open_backend(&own, backend, message);
}

// The other ranks wait for this one, so the whole job must end. The checkpoint loses nothing by it.
static void require(rk_status status, int rank, const rk_message *message) {
  if (status == RK_OK) return;
  note("rank %d: %s", rank, message->text);
  MPI_Abort(MPI_COMM_WORLD, exit_status(status));
}

static int run_rank_0(const PerftOptions *options, rk_backend *backend) {
  int ranks;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  LongRun perft = {0};
  rk_message message;
  rk_status status =
      open_position(&options->position, options->format.chess960, &perft.game, &message);
  if (status == RK_OK) status = start_perft(options, backend, ranks, &perft, &message);
  require(coordinate_ranks(perft.run, backend, &message), 0, &message);
  return end_perft(options, backend, &perft, status, &message);
}

static int perft_main(CommandLine *line) {
  const PerftOptions options = read_perft_options(line);
  int threading, rank, result = EXIT_SUCCESS;
  rk_message message;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (threading < MPI_THREAD_FUNNELED)
    require(failure(&message, RK_FAILURE, "this MPI allows no threads"), rank, &message);

  rk_backend *backend;
  require(open_own_backend(&options.backend, &backend, &message), rank, &message);
  if (rank == 0)
    result = run_rank_0(&options, backend);
  else
    require(run_worker_rank(backend, &options.perft, &message), rank, &message);
  rk_backend_close(backend);
  MPI_Finalize();
  return result;
}

int main(int argc, char **argv) {
  static const Command perft = {"perft", "Count the sequences of DEPTH legal moves, on every rank",
                                DEPTH_ARGUMENT, perft_main};
  return run_program(&(Program){"rookery-mpi", (const Command *[]){&perft}, 1}, argc, argv);
}

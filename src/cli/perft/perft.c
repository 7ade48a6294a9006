// rookery perft
#include "src/cli/common/backends.h"
#include "src/cli/common/command.h"
#include "src/cli/common/position.h"
#include "src/cli/perft/options.h"
#include "src/cli/perft/run.h"

static int perft_main(CommandLine *line) {
  const PerftOptions options = read_perft_options(line);
  LongRun perft = {0};
  Backends backends = {0};
  rk_message message;
  rk_status status =
      open_position(&options.position, options.format.chess960, &perft.game, &message);
  if (status == RK_OK) status = open_backends(&options.backend, &backends, &message);
  if (status == RK_OK)
    status = start_perft(&options, backends.items[0], backends.count, &perft, &message);
  if (status == RK_OK) status = rk_run_count(perft.run, backends.items, backends.count, &message);
  const int result = end_perft(&options, backends.items[0], &perft, status, &message);
  close_backends(&backends);
  return result;
}

const Command perft_command = {"perft", "Count the sequences of DEPTH legal moves", DEPTH_ARGUMENT,
                               perft_main};

// rookery unique
#include <stdio.h>

#include "src/cli/common/backend_options.h"
#include "src/cli/common/backends.h"
#include "src/cli/common/command.h"
#include "src/cli/common/format_options.h"
#include "src/cli/common/json.h"
#include "src/cli/common/long_run.h"
#include "src/cli/common/memory_options.h"
#include "src/cli/common/position.h"
#include "src/cli/common/report.h"
#include "src/cli/common/results.h"
#include "src/cli/common/text.h"
#include "src/core/array.h"

typedef struct {
  BackendOptions backend;
  FormatOptions format;
  PositionOptions position;
  rk_perft_options perft;
  LongRunOptions run;
} UniqueOptions;

static void print_counts(const UniqueOptions *options, const rk_backend *backend,
                         const LongRun *count, const uint64_t *positions) {
  const double seconds = end_progress(&count->progress);
  const int depth = options->perft.depth;
  const CountText last = count_text((rk_count){positions[depth]});
  if (options->format.json) {
    json_t *plies = json_array();
    for (int ply = 0; ply <= depth; ply++)
      append_json(&plies, NULL, json_string(count_text((rk_count){positions[ply]}).text));
    json_t *object = json_pack("{si ss so sf ss}", "depth", depth, "positions", last.text, "plies",
                               plies, "seconds", seconds, "backend", rk_backend_name(backend));
    append_units(&options->run, count, &object);
    print_json(object);
    return;
  }
  note_verified_units(&options->run, count);
  note("%.3f s%s", seconds, count->resumed ? " since resuming" : "");
  for (int ply = 0; ply <= depth; ply++)
    printf("ply %d: %s\n", ply, count_text((rk_count){positions[ply]}).text);
  printf("\nDistinct positions: %s\n", last.text);
}

static int unique_main(CommandLine *line) {
  UniqueOptions options = {0};
  const OptionGroup groups[] = {
      multi_device_backend_group(&options.backend),
      launch_group(&options.backend),
      format_group(&options.format),
      position_group(&options.position),
      memory_group(&options.perft.memory),
      long_run_group(&options.run),
  };
  read_command_line(line, groups, LENGTH(groups));
  options.perft.depth = line->depth;

  LongRun count = {0};
  Backends backends = {0};
  uint64_t positions[RK_MAX_DEPTH + 1];
  rk_message message;
  rk_status status =
      open_position(&options.position, options.format.chess960, &count.game, &message);
  if (status == RK_OK) status = open_backends(&options.backend, &backends, &message);
  const rk_run_options wanted = {options.perft, .workers = backends.count};
  if (status == RK_OK)
    status = open_long_run(&options.run, rk_run_open_unique, wanted, backends.items[0], &count,
                           &message);
  if (status == RK_OK) status = rk_run_count(count.run, backends.items, backends.count, &message);
  if (status == RK_OK) status = rk_run_finish_unique(count.run, positions, &message);
  if (status == RK_OK) print_counts(&options, backends.items[0], &count, positions);
  close_long_run(&count);
  close_backends(&backends);
  return finish(status, &message);
}

const Command unique_command = {"unique", "Count the distinct positions at each ply to DEPTH",
                                DEPTH_ARGUMENT, unique_main};

// The options of perft.
#pragma once

#include "src/cli/common/backend_options.h"
#include "src/cli/common/command.h"
#include "src/cli/common/format_options.h"
#include "src/cli/common/long_run.h"
#include "src/cli/common/position.h"

typedef struct {
  BackendOptions backend;
  FormatOptions format;
  PositionOptions position;
  rk_perft_options perft;
  bool divide, stats, perftree;
  LongRunOptions run;
} PerftOptions;

PerftOptions read_perft_options(CommandLine *line);

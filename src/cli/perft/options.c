#include "src/cli/perft/options.h"

#include "src/cli/common/memory_options.h"
#include "src/cli/common/option_values.h"
#include "src/core/array.h"

enum { DIVIDE = FIRST_KEY, STATS, FORMAT };

static const struct argp_option table[] = {
    {"divide", DIVIDE, NULL, 0, "Give the count after each first move", 1},
    {"stats", STATS, NULL, 0, "Count the last moves by kind", 1},
    {"format", FORMAT, "NAME", 0, "text (default), json or perftree", 1},
    {0},
};

static error_t take_option(int key, char *text, struct argp_state *state) {
  PerftOptions *const o = state->input;
  switch (key) {
  case DIVIDE: o->divide = true; break;
  case STATS: o->stats = true; break;
  case FORMAT: {
    const int format = read_choice(state, "--format", text, "text|json|perftree");
    o->format.json |= format == 1;
    o->perftree = format == 2;
    break;
  }
  case ARGP_KEY_SUCCESS:
    if (o->perftree && (o->format.json || o->stats))
      argp_error(state, "--format perftree has no --json or --stats");
    break;
  default: return ARGP_ERR_UNKNOWN;
  }
  return 0;
}

PerftOptions read_perft_options(CommandLine *line) {
  static const struct argp parser = {table, take_option};
  PerftOptions options = {0};
  const OptionGroup groups[] = {
      multi_device_backend_group(&options.backend),
      launch_group(&options.backend),
      format_group(&options.format),
      position_group(&options.position),
      memory_group(&options.perft.memory),
      dedup_group(&options.perft.no_dedup),
      {&parser, &options},
      long_run_group(&options.run),
  };
  read_command_line(line, groups, LENGTH(groups));
  options.perft.depth = line->depth;
  return options;
}

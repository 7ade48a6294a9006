// The command line.
#pragma once

#include "src/base/count.h"

// The groups of options that a command may take.
enum {
  TAKES_POSITION = 1 << 0,
  TAKES_MEMORY = 1 << 1,
  TAKES_DEDUP = 1 << 2,
  TAKES_BREAKDOWN = 1 << 3,
  TAKES_MAX_NODES = 1 << 4,
  TAKES_PGN = 1 << 5,
  TAKES_NET = 1 << 6,
  TAKES_EVAL = 1 << 7,
  TAKES_SEED = 1 << 8,
};

typedef enum { NO_ARGUMENT, DEPTH_ARGUMENT, OPTIONAL_FILE, MANY_FILES } Arguments;

typedef struct Command Command;

typedef struct {
  const Command *command;
  rk_backend_options backend;
  rk_perft_options perft;
  rk_eval_options eval;
  bool chess960, json, divide, stats, perftree, pgn;
  const char *fen, *moves, *net;
  Wide max_nodes;
  uint64_t seed;
  size_t positions;
  char **files;
  int file_count;
} Options;

struct Command {
  const char *name, *summary;
  Arguments arguments;
  int takes;
  int (*run)(const Options *options); // returns the exit status
};

// `argv[0]` is the command's name. Exits after --help, or on bad usage.
Options parse_options(const Command *command, int argc, char **argv);

int devices_command(const Options *options);
int moves_command(const Options *options);
int perft_command(const Options *options);
int unique_command(const Options *options);
int suite_command(const Options *options);
int eval_command(const Options *options);
int diff_command(const Options *options);

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "src/base/array.h"
#include "src/cli/report.h"

// What every command takes that runs a network over a file.
enum { TAKES_NET_RUN = TAKES_INPUT | TAKES_NET | TAKES_HEADS | TAKES_INFERENCE | TAKES_DEVICES };

static const Command commands[] = {
    {"devices", "List the devices, and why a GPU cannot be used", NO_ARGUMENT, 0, devices_command},
    {"moves", "List the legal moves of each position in FILE", OPTIONAL_FILE,
     TAKES_INPUT | TAKES_TEAMS, moves_command},
    {"perft", "Count the sequences of DEPTH legal moves", DEPTH_ARGUMENT,
     TAKES_POSITION | TAKES_TEAMS | TAKES_MEMORY | TAKES_DEDUP | TAKES_BREAKDOWN, perft_command},
    {"unique", "Count the distinct positions at each ply to DEPTH", DEPTH_ARGUMENT,
     TAKES_POSITION | TAKES_TEAMS | TAKES_MEMORY, unique_command},
    {"suite", "Check the perft counts in EPD or .perft files", MANY_FILES,
     TAKES_TEAMS | TAKES_MEMORY | TAKES_DEDUP | TAKES_MAX_NODES, suite_command},
    {"eval", "Evaluate each position in FILE with an Lc0 network", OPTIONAL_FILE,
     TAKES_NET_RUN | TAKES_EVAL | TAKES_TEAMS, eval_command},
    {"analyse", "Search each position in FILE for its best move", OPTIONAL_FILE,
     TAKES_NET_RUN | TAKES_MEMORY, analyse_command, &analyse_options},
    {"selfplay", "Play many games at once, and write PGN and training rows", NO_ARGUMENT,
     TAKES_NET_RUN | TAKES_MEMORY, selfplay_command, &selfplay_options},
    {"uci", "Play chess as a UCI engine", NO_ARGUMENT, TAKES_NET, uci_command},
    {"net", "Describe the Lc0 network in FILE, or the built-in one", OPTIONAL_FILE, TAKES_HEADS,
     net_command},
    {"diff", "Compare backends, builds or engines, on random positions or those of FILE",
     OPTIONAL_FILE, TAKES_NET | TAKES_POSITION | TAKES_INPUT, diff_command, &diff_options},
    {"bench", "Time workloads and probes of the hardware, and check each", NO_ARGUMENT, TAKES_TEAMS,
     bench_command, &bench_options},
};

static void print_usage(FILE *stream) {
  fputs("Usage: rookery COMMAND [OPTION...]\n\n", stream);
  for (size_t i = 0; i < LENGTH(commands); i++)
    fprintf(stream, "  %-8s %s\n", commands[i].name, commands[i].summary);
  fputs("\n'rookery COMMAND --help' lists a command's options.\n", stream);
}

static int run(int argc, char **argv) {
  const char *const name = argc > 1 ? argv[1] : "";
  for (size_t i = 0; i < LENGTH(commands); i++) {
    if (strcmp(name, commands[i].name) != 0) continue;
    const Options options = parse_options(&commands[i], argc - 1, argv + 1);
    catch_signals();
    return commands[i].run(&options);
  }
  if (strcmp(name, "--version") == 0) {
    printf("rookery %s (targets: %s)\n", RK_VERSION, rk_targets());
  } else if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
    print_usage(stdout);
  } else {
    if (argc > 1) note("'%s' is not a command", name);
    print_usage(stderr);
    return EXIT_BAD_INPUT;
  }
  return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
  signal(SIGPIPE, SIG_IGN); // a closed pipe is reported, as a full disk is
  signal(SIGXFSZ, SIG_IGN);
  prepare_json();
  const int status = run(argc, argv);
  if (fflush(stdout) == 0 && !ferror(stdout)) return status;
  note("cannot write the results: %s", strerror(errno));
  return EXIT_RESOURCE;
}

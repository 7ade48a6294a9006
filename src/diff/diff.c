#include "src/diff/diff.h"

#include "src/base/array.h"
#include "src/net/network.h"

typedef enum { MOVES, PERFT, STATS, UNIQUE, NETWORK } Work;

typedef struct {
  const char *name;
  Work work;
  int one_in; // of the positions
  rk_perft_options perft;
  rk_precision precision;
  rk_history history;
  NetShape shape; // a user's network stands in for that of the first two
} Case;

#define GATED {2, 64, 8, 0, 1, POLICY_CONVOLUTION, ACTIVATION_RELU, .wdl = true}
#define ODD {2, 72, 5, 0, 132, POLICY_CONVOLUTION, ACTIVATION_MISH, .moves_left = true}
#define PLAIN {1, 20, 0, 0, 2, POLICY_CLASSICAL, ACTIVATION_RELU, .wdl = true, .moves_left = true}
#define ENCODER(channels, heads, format)                                                           \
  {3, channels, 0, heads, format, POLICY_ATTENTION, ACTIVATION_MISH, .wdl = true}

static const Case cases[] = {
    {"moves", MOVES, 1},
    {"perft-2", PERFT, 1, {.depth = 2}},
    {"perft-3", PERFT, 1, {.depth = 3}},
    {"perft-4-in-parts", PERFT, 50, {.depth = 4, .no_dedup = true, .memory = 1 << 18}},
    {"perft-stats", STATS, 10, {.depth = 3}},
    {"unique", UNIQUE, 50, {.depth = 3}},
    {"net-fp32", NETWORK, 2, .precision = RK_PRECISION_FP32, .shape = GATED},
    {"net-fp16", NETWORK, 2, .precision = RK_PRECISION_FP16, .shape = GATED},
    {"odd-net-fp32", NETWORK, 8, {0}, RK_PRECISION_FP32, RK_HISTORY_NO, ODD},
    {"odd-net-fp16", NETWORK, 8, {0}, RK_PRECISION_FP16, RK_HISTORY_ALWAYS, ODD},
    {"plain-net-fp32", NETWORK, 8, {0}, RK_PRECISION_FP32, RK_HISTORY_ALWAYS, PLAIN},
    {"plain-net-fp16", NETWORK, 8, {0}, RK_PRECISION_FP16, RK_HISTORY_NO, PLAIN},
    {"encoder-fp32", NETWORK, 8, {0}, RK_PRECISION_FP32, RK_HISTORY_ALWAYS, ENCODER(70, 2, 3)},
    {"encoder-fp16", NETWORK, 8, {0}, RK_PRECISION_FP16, RK_HISTORY_NO, ENCODER(96, 3, 5)},
};

static rk_status run_network(rk_backend *a, rk_backend *b, const Case *test,
                             const DiffOptions *options, Games games, Comparison *comparison,
                             rk_message *message) {
  const bool own = options->net && test->history == RK_HISTORY_FEN_ONLY;
  rk_net *random = NULL;
  rk_status status = own ? RK_OK : random_net(test->shape, options->seed, &random, message);
  if (status == RK_OK)
    status =
        compare_network((Side){a, test->precision}, (Side){b, RK_PRECISION_FP32},
                        own ? options->net : random, test->history, games, comparison, message);
  rk_net_free(random);
  return status;
}

static rk_status run_case(rk_backend *a, rk_backend *b, const Case *test,
                          const DiffOptions *options, Games games, Comparison *comparison,
                          rk_message *message) {
  games.count = (games.count + test->one_in - 1) / test->one_in;
  if (test->work == MOVES) return compare_moves(a, b, games, comparison, message);
  if (test->work == UNIQUE) return compare_unique(a, b, games, &test->perft, comparison, message);
  if (test->work == NETWORK) return run_network(a, b, test, options, games, comparison, message);
  return compare_perft(a, b, games, &test->perft, test->work == STATS ? RK_STAT_COUNT : 1,
                       comparison, message);
}

rk_status run_diff(rk_backend *a, rk_backend *b, const DiffOptions *options, rk_message *message) {
  Games games;
  rk_status status = random_games(options->seed, GAMES_ALL, options->positions, &games, message);
  for (size_t i = 0; status == RK_OK && i < LENGTH(cases); i++) {
    Comparison comparison = {0};
    status = run_case(a, b, &cases[i], options, games, &comparison, message);
    if (status == RK_OK) options->on_case(options->context, cases[i].name, &comparison);
  }
  free_games(games);
  return status;
}

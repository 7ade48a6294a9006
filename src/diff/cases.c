#include "src/diff/cases.h"

#include <math.h>

#include "src/core/array.h"
#include "src/core/message.h"
#include "src/diff/rounding.h"

#define PRIMITIVE(name, function) {name, WORK_PRIMITIVE, 1, 1, .check = (function)}

// Two cases, one for each precision.
#define NETWORK(name, share, round, ...)                                                           \
  {name "-fp32", WORK_NETWORK, share, round, .precision = RK_PRECISION_FP32, __VA_ARGS__}, {       \
    name "-fp16", WORK_NETWORK, share, round, .precision = RK_PRECISION_FP16, __VA_ARGS__          \
  }

#define WHOLE(name, share, fill, ...) NETWORK(name, share, 256, .history = (fill), __VA_ARGS__)

#define LAYERS(name, count, ...)                                                                   \
  NETWORK(name, count, count, .subject = SUBJECT_LAYERS, .shape = {__VA_ARGS__})

// Each opening calibrates, so these are few and small.
#define INT8(name, count, ...)                                                                     \
  {                                                                                                \
    name "-int8", WORK_NETWORK, count, count, .subject = SUBJECT_LAYERS,                           \
        .precision = RK_PRECISION_INT8, .shape = {                                                 \
          __VA_ARGS__                                                                              \
        }                                                                                          \
  }

#define BATCH_SIZES(name, dtype, ...)                                                              \
  {                                                                                                \
    "batch-" name, WORK_BATCH_SIZES, 1, 1, .precision = RK_PRECISION_##dtype, .shape = {           \
      __VA_ARGS__                                                                                  \
    }                                                                                              \
  }

#define PLANES(name, bits, format, fill)                                                           \
  {                                                                                                \
    name, WORK_NETWORK, 120, 256, .subject = SUBJECT_PLANES, .precision = RK_PRECISION_FP##bits,   \
        .history = (fill), .shape = {                                                              \
          0,                                                                                       \
          INPUT_PLANES,                                                                            \
          .input_format = (format)                                                                 \
        }                                                                                          \
  }

// Records of a case must replay in later releases, so the search cases name every setting. The hash
// gives values near 0, so the second has no threshold for the moves left.
#define PLAIN_PUCT                                                                                 \
  "cpuct-growth=2.5 fpu-reduction=0.328125 playouts-per-leaf=3 virtual-loss=0.125 "                \
  "subtree-growth=0 "                                                                              \
  "step-growth=0.125 transpositions=0 twofold=0 draw-bounds=0 moves-left-effect=0 claim-fifty=1"
#define FULL_SEARCH                                                                                \
  "cpuct-growth=3 fpu-reduction=0.4 playouts-per-leaf=4 virtual-loss=0.03 subtree-growth=0.5 "     \
  "step-growth=0.1 transpositions=1 twofold=1 draw-bounds=1 moves-left-effect=0.2 "                \
  "moves-left-threshold=0 claim-fifty=0 choice-weighting=5 "

#define RELU ACTIVATION_RELU
#define MISH ACTIVATION_MISH

// clang-format off
const Case cases[] = {
    PRIMITIVE("memory", check_memory),
    PRIMITIVE("launch", check_launch),
    PRIMITIVE("barrier", check_barrier),
    PRIMITIVE("grid-barrier", check_grid_barrier),
    PRIMITIVE("team-pair", check_team_pair),
    PRIMITIVE("atomics", check_atomics),
    PRIMITIVE("lanes", check_lanes),
    PRIMITIVE("scan", check_scan),
    PRIMITIVE("bits", check_bits),
    PRIMITIVE("numbers", check_numbers),
    PRIMITIVE("matrix-product", check_matrix_product),
    PRIMITIVE("int8-product", check_int8_product),

    {"moves", WORK_MOVES, 1000, 1 << 16},
    {"make-move", WORK_PLAY, 500, 1000},
    {"perft-2", WORK_PERFT, 1000, 4000, .perft = {2}},
    {"perft-3", WORK_PERFT, 1000, 500, .perft = {3}},
    {"perft-4-in-parts", WORK_PERFT, 20, 20, .perft = {4, .no_dedup = true, .memory = 1 << 18}},
    {"perft-4-merged", WORK_PERFT, 10, 20, .perft = {4}},
    {"perft-4-unit", WORK_UNIT, 20, 20, .perft = {4, .no_dedup = true}},
    {"perft-5-unit-merged", WORK_UNIT, 20, 10, GAMES_ENDINGS, .perft = {5}},
    {"perft-6-merged", WORK_PERFT, 3, 3, GAMES_ENDINGS, .perft = {6}},
    {"perft-6-merged-in-parts", WORK_PERFT, 3, 3, GAMES_ENDINGS, .perft = {6, .memory = 1 << 18}},
    {"perft-stats", WORK_STATS, 100, 200, .perft = {3}},
    {"perft-stats-merged", WORK_STATS, 20, 20, GAMES_ENDINGS, .perft = {4}},
    {"unique", WORK_UNIQUE, 20, 40, .perft = {3}},
    {"unique-endings", WORK_UNIQUE, 40, 40, GAMES_ENDINGS, .perft = {4}},
    {"unique-in-shares", WORK_UNIQUE, 16, 40, .perft = {2, .memory = 80 << 10}},

    {"endgames-KRvK", WORK_ENDGAMES, 1000, 1 << 16, .table = "KRvK"},
    {"endgames-KPvK", WORK_ENDGAMES, 1000, 1 << 16, .table = "KPvK"},
    {"endgames-KQvKR", WORK_ENDGAMES, 1000, 1 << 16, .table = "KQvKR", .slow = true},
    {"endgames-KPvKP", WORK_ENDGAMES, 1000, 1 << 16, .table = "KPvKP", .slow = true},

    PLANES("planes-1", 32, 1, RK_HISTORY_FEN_ONLY),
    PLANES("planes-1-no-fill", 32, 1, RK_HISTORY_NO),
    PLANES("planes-1-fp16", 16, 1, RK_HISTORY_ALWAYS),
    PLANES("planes-2", 32, 2, RK_HISTORY_ALWAYS),
    PLANES("planes-3", 32, 3, RK_HISTORY_FEN_ONLY),
    PLANES("planes-4", 32, 4, RK_HISTORY_NO),
    PLANES("planes-5", 32, 5, RK_HISTORY_ALWAYS),
    PLANES("planes-132", 32, 132, RK_HISTORY_ALWAYS),
    PLANES("planes-133", 32, 133, RK_HISTORY_FEN_ONLY),

    // After the positions: blocks, channels, squeezed channels, attention heads, input format,
    // policy, activation, wdl and moves left.
    LAYERS("tower-20", 131, 1, 20, 0, 0, 1, POLICY_CLASSICAL, RELU, false, false),
    LAYERS("tower-20-se", 9, 2, 20, 5, 0, 1, POLICY_CONVOLUTION, MISH, true, true),
    LAYERS("tower-64", 1, 2, 64, 0, 0, 1, POLICY_CLASSICAL, RELU, true, false, .usual = true),
    LAYERS("tower-64-se", 33, 2, 64, 8, 0, 1, POLICY_CONVOLUTION, RELU, true, true, .usual = true),
    LAYERS("tower-72", 7, 1, 72, 0, 0, 2, POLICY_CONVOLUTION, MISH, false, true),
    LAYERS("tower-72-se", 9, 2, 72, 18, 0, 1, POLICY_ATTENTION, RELU, true, false, .policy_encoders = 1),
    LAYERS("tower-128", 7, 1, 128, 0, 0, 1, POLICY_ATTENTION, RELU, true, true, .usual = true),
    LAYERS("tower-128-se", 9, 2, 128, 32, 0, 3, POLICY_CONVOLUTION, MISH, true, true, .usual = true),
    LAYERS("tower-160", 5, 1, 160, 0, 0, 1, POLICY_CLASSICAL, MISH, true, false),
    LAYERS("tower-160-se", 7, 1, 160, 40, 0, 1, POLICY_ATTENTION, RELU, false, true),
    LAYERS("tower-256", 3, 1, 256, 0, 0, 1, POLICY_CONVOLUTION, RELU, true, false),
    LAYERS("tower-256-se", 5, 2, 256, 32, 0, 1, POLICY_ATTENTION, MISH, true, true, .usual = true),
    LAYERS("tower-288", 1, 1, 288, 0, 0, 1, POLICY_ATTENTION, MISH, true, false),
    LAYERS("tower-288-se", 3, 1, 288, 9, 0, 1, POLICY_ATTENTION, RELU, true, true),

    LAYERS("encoder-3x16", 131, 1, 48, 0, 3, 1, POLICY_ATTENTION, RELU, true, false, ENCODERS_PLAIN),
    LAYERS("encoder-4x16", 7, 2, 64, 0, 4, 1, POLICY_ATTENTION, MISH, true, true, ENCODERS_TABLE),
    LAYERS("encoder-3x32", 9, 2, 96, 0, 3, 1, POLICY_ATTENTION, MISH, true, true, ENCODERS_DENSE, 300),
    LAYERS("encoder-8x32", 5, 2, 256, 0, 8, 1, POLICY_ATTENTION, MISH, true, true, ENCODERS_TABLE, 1024, .usual = true),
    LAYERS("encoder-2x35", 7, 3, 70, 0, 2, 1, POLICY_ATTENTION, RELU, false, false, ENCODERS_DENSE),
    LAYERS("encoder-2x48", 3, 1, 96, 0, 2, 1, POLICY_ATTENTION, RELU, true, false, ENCODERS_TABLE, 64),
    LAYERS("encoder-2x64", 1, 1, 128, 0, 2, 1, POLICY_ATTENTION, MISH, true, false, ENCODERS_PLAIN, 520),
    LAYERS("encoder-5x64", 3, 2, 320, 0, 5, 1, POLICY_ATTENTION, MISH, true, true, ENCODERS_DENSE, 480, .usual = true),
    LAYERS("encoder-4x128", 1, 1, 512, 0, 4, 1, POLICY_ATTENTION, RELU, true, false, ENCODERS_PLAIN, 64),
    LAYERS("encoder-24x32", 1, 1, 768, 0, 24, 1, POLICY_ATTENTION, RELU, true, false, ENCODERS_PLAIN, 64),

    INT8("tower-40-se", 9, 2, 40, 8, 0, 1, POLICY_CONVOLUTION, RELU, true, true),
    INT8("tower-72", 7, 1, 72, 0, 0, 2, POLICY_ATTENTION, MISH, false, true),
    // Its squeeze-excitation is too wide for the fused tower.
    INT8("tower-72-unfused", 3, 2, 72, 260, 0, 1, POLICY_ATTENTION, MISH, true, false),
    INT8("encoder-2x35", 7, 2, 70, 0, 2, 1, POLICY_ATTENTION, RELU, false, false, ENCODERS_DENSE),
    INT8("encoder-2x32", 5, 2, 64, 0, 2, 1, POLICY_ATTENTION, MISH, true, true, ENCODERS_PLAIN, 300, .usual = true),

    WHOLE("net", 500, RK_HISTORY_FEN_ONLY, {2, 64, 8, 0, 1, POLICY_CONVOLUTION, RELU, true}, .takes_net = true),
    WHOLE("odd-net", 125, RK_HISTORY_NO, {2, 72, 5, 0, 132, POLICY_CONVOLUTION, MISH, false, true}),
    WHOLE("plain-net", 125, RK_HISTORY_ALWAYS, {1, 20, 0, 0, 2, POLICY_CLASSICAL, RELU, true, true}),
    WHOLE("encoder", 125, RK_HISTORY_ALWAYS, {3, 70, 0, 2, 3, POLICY_ATTENTION, MISH, true}),
    // More positions in one call than a GPU takes at a time.
    {"many-batches-fp16", WORK_NETWORK, 4501, 9002, .precision = RK_PRECISION_FP16,
     .shape = {1, 8, 2, 0, 1, POLICY_ATTENTION, RELU, true, true}},

    BATCH_SIZES("tower-160", FP16, 1, 160, 20, 0, 1, POLICY_ATTENTION, MISH, true, true),
    BATCH_SIZES("tower-224-int8", INT8, 1, 224, 0, 0, 1, POLICY_CONVOLUTION, RELU, true, false),
    BATCH_SIZES("tower-320", FP16, 1, 320, 20, 0, 1, POLICY_ATTENTION, RELU, true, true),
    BATCH_SIZES("encoder-2x16", FP16, 2, 32, 0, 2, 1, POLICY_ATTENTION, RELU, true, true, ENCODERS_DENSE),
    BATCH_SIZES("encoder-4x16", FP16, 1, 64, 0, 4, 1, POLICY_ATTENTION, MISH, true, false, ENCODERS_PLAIN, 192),
    BATCH_SIZES("encoder-8x32", FP16, 1, 256, 0, 8, 1, POLICY_ATTENTION, MISH, true, true, ENCODERS_TABLE, 768, .usual = true),
    BATCH_SIZES("encoder-8x64", FP16, 1, 512, 0, 8, 1, POLICY_ATTENTION, RELU, true, false, ENCODERS_TABLE, 384),
    BATCH_SIZES("encoder-2x32-int8", INT8, 2, 64, 0, 2, 1, POLICY_ATTENTION, RELU, true, false, ENCODERS_TABLE, 192),
    BATCH_SIZES("encoder-8x32-int8", INT8, 2, 256, 0, 8, 1, POLICY_ATTENTION, MISH, true, false, ENCODERS_TABLE, 512),
    BATCH_SIZES("encoder-int8", INT8, 2, 32, 0, 2, 1, POLICY_ATTENTION, MISH, true, false, ENCODERS_PLAIN, 300),

    // After the round: nodes and leaves.
    {"search", WORK_SEARCH, 160, 160, .search = {100, 1, .settings = PLAIN_PUCT}},
    {"search-many-leaves", WORK_SEARCH, 16, 16, .search = {1500, 24, .settings = PLAIN_PUCT}},
    {"search-kept", WORK_SEARCH, 16, 16, .search = {200, 4, true, PLAIN_PUCT}},
    {"search-transpositions", WORK_SEARCH, 32, 32, .search = {600, 12, .settings = FULL_SEARCH "twofold=0"}},
    {"search-twofold-kept", WORK_SEARCH, 16, 16, .search = {400, 6, true, FULL_SEARCH}},
    {"search-gumbel", WORK_SEARCH, 64, 64, .search = {90, 3, .settings = FULL_SEARCH "gumbel=12"}},
    {"search-endgames", WORK_SEARCH, 64, 64, .search = {200, 6, false, FULL_SEARCH, .endgames = true}},

    // After the round: steps, the type of the planes, a packed mask, input format, history and the
    // limit of plies.
    {"env-bits", WORK_ENV, 300, 300, .env = {40, RK_PLANES_BITS, true, 2, RK_HISTORY_FEN_ONLY}},
    {"env-long", WORK_ENV, 12, 12, .env = {300, RK_PLANES_BITS, true, 1, RK_HISTORY_NO}},
    {"env-float32", WORK_ENV, 41, 41, .env = {12, RK_PLANES_FLOAT32, false, 1, RK_HISTORY_FEN_ONLY, 9}},
    {"env-float16", WORK_ENV, 21, 21, .env = {12, RK_PLANES_FLOAT16, false, 2, RK_HISTORY_ALWAYS}},
    {"env-bfloat16", WORK_ENV, 21, 21, .env = {12, RK_PLANES_BFLOAT16, true, 1, RK_HISTORY_NO}},
    {"env-uint8", WORK_ENV, 21, 21, .env = {12, RK_PLANES_UINT8, false, 1, RK_HISTORY_ALWAYS, 1}},
};
// clang-format on

const size_t case_count = LENGTH(cases);

const Case *find_case(const char *name) {
  for (const Case *test = cases; test < cases + case_count; test++)
    if (strcmp(test->name, name) == 0) return test;
  return NULL;
}

static bool has_whole_rounds(const Case *test) {
  return checks_itself(test) || test->subject == SUBJECT_LAYERS;
}

size_t case_share(const Case *test, size_t positions) {
  if (has_whole_rounds(test)) return (positions + 999) / 1000 * test->batch;
  return (positions * test->per_thousand + 999) / 1000;
}

size_t positions_for(const Case *test, size_t share) {
  return (share - 1) * 1000 / test->per_thousand + 1;
}

// fp16 rounds to 2^-11, and each layer adds its own error. fp32 leaves room for the order of a sum
// of thousands of terms, and for a GPU's approximate exponential.
static float layer_tolerance(bool encoders, rk_precision precision) {
  if (precision != RK_PRECISION_FP32) return encoders ? 0x1p-5F : 0x1p-6F;
  return encoders ? 1e-4F : 5e-5F;
}

// fp16 rounds the half-move clock.
float planes_tolerance(rk_precision precision) {
  return precision == RK_PRECISION_FP32 ? 0 : 0x1p-11F;
}

// What int8 adds to that.
static float quantisation_tolerance(const rk_net *net, rk_precision precision) {
  return precision == RK_PRECISION_INT8
             ? (float)(ROUNDING_DEVIATIONS * sqrt(quantisation_variance(net)))
             : 0;
}

float body_tolerance(const rk_net *net, rk_precision precision) {
  return layer_tolerance(net->input.taps == 1, precision) + quantisation_tolerance(net, precision);
}

Tolerance case_tolerance(const Case *test, const rk_net *net, rk_precision second) {
  if (test->work != WORK_NETWORK) return (Tolerance){0};
  if (test->subject == SUBJECT_PLANES)
    return (Tolerance){.embedding = planes_tolerance(test->precision)};
  Tolerance tolerance = net_tolerance(net, test->history, test->precision, second);
  tolerance.embedding = layer_tolerance(test->shape.heads > 0, test->precision) +
                        quantisation_tolerance(net, test->precision);
  return tolerance;
}

static void describe_network(const Case *test, rk_message *text) {
  static const char *const fills[] = {"fen_only", "no", "always"};
  static const char *const policies[] = {"classical", "convolution", "attention"};
  static const char *const encoders[] = {"dense embedding and smolgen", "smolgen", "no smolgen"};
  const NetShape s = test->shape;
  if (test->subject == SUBJECT_PLANES)
    set_message(text, "input planes of format %d, history %s", s.input_format,
                fills[test->history]);
  else
    set_message(text, "%s%dx%d, %s, %s policy%s",
                test->subject == SUBJECT_LAYERS ? "body and heads: " : "heads: ", s.blocks,
                s.channels,
                s.heads      ? encoders[s.encoders]
                : s.squeezed ? "squeeze-excitation"
                             : "plain residuals",
                policies[s.policy], test->takes_net ? "; or `net`" : "");
}

void describe_case(const Case *test, rk_message *text) {
  const int depth = test->perft.depth;
  switch (test->work) {
  case WORK_PRIMITIVE: set_message(text, "a platform primitive, against plain loops"); break;
  case WORK_MOVES: set_message(text, "lists of legal moves"); break;
  case WORK_PLAY: set_message(text, "the position after each legal move"); break;
  case WORK_PERFT: set_message(text, "counts at depth %d", depth); break;
  case WORK_STATS: set_message(text, "captures, checks, mates and so on at depth %d", depth); break;
  case WORK_UNIQUE: set_message(text, "distinct positions to depth %d", depth); break;
  case WORK_UNIT:
    set_message(text, "a work unit's nodes at depth %d, and its distinct positions", depth);
    break;
  case WORK_ENDGAMES:
    set_message(text, "every entry of a table, and lookups in it%s",
                test->slow ? "; slow, so only if it is named" : "");
    break;
  case WORK_NETWORK: describe_network(test, text); break;
  case WORK_BATCH_SIZES:
    set_message(text, "a network in small batches and a full one, bit for bit");
    break;
  case WORK_ENV: set_message(text, "%d steps of the environment", test->env.steps); break;
  case WORK_SEARCH:
    set_message(text, "trees of %u nodes, %d at a step%s", test->search.nodes, test->search.leaves,
                test->search.keeps ? ", kept from move to move" : "");
  }
  if (test->perft.no_dedup) set_message(text, "%s, with no merging", text->text);
  if (test->perft.memory) set_message(text, "%s, in %zu KiB", text->text, test->perft.memory >> 10);
}

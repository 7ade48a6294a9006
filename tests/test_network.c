// Input planes and network outputs against Lc0's own.
#include <math.h>

#include "cpu_ref/ref.h"
#include "src/chess/game.h"
#include "tests/support.h"

enum { POSITIONS = 73 };

// The first columns of Lc0's tables: name, chess960, fen and moves.
static rk_game *game_of(const Row *row) {
  rk_game *const game = parse(row->cells[2], *row->cells[1] == '1');
  if (strcmp(row->cells[3], "-") != 0) assert_ok(rk_game_play(game, row->cells[3], &message));
  return game;
}

// The kernels' planes are held against these through the networks' outputs.
TEST(the_reference_makes_lc0s_planes) {
  FILE *const file = open_data("tests/data/planes.tsv");
  int rows = 0;
  for (Row row; read_row(file, '\t', &row); rows++) {
    static float planes[INPUT_PLANES][64];
    rk_game *const game = game_of(&row);
    assert_true(ref_planes(game, RK_HISTORY_FEN_ONLY, planes));
    char *next = row.cells[6];
    for (int plane = 0; plane < INPUT_PLANES; plane++) {
      const uint64_t mask = strtoull(next, &next, 16);
      const float value = plane == 109 ? strtof(row.cells[5], NULL) : 1;
      for (int square = 0; square < 64; square++)
        if (planes[plane][square] != (mask >> square & 1 ? value : 0))
          fail_msg("%s: plane %d, square %d", row.cells[0], plane, square);
    }
    rk_game_free(game);
  }
  fclose(file);
  assert_int_equal(rows, POSITIONS);
}

typedef struct {
  rk_game *games[POSITIONS];
  rk_evaluation evaluations[POSITIONS];
  rk_policy_entry policies[POSITIONS][256];
} Table;

// Entries are move:index:logit:probability.
static size_t read_policy(const rk_game *game, char *text, rk_policy_entry *entries) {
  size_t count = 0;
  for (char *entry; (entry = strsep(&text, " ")) && strchr(entry, ':'); count++) {
    rk_game *after;
    assert_ok(copy_game(game, &after, &message));
    assert_ok(rk_game_play(after, strsep(&entry, ":"), &message));
    entries[count].move = after->moves[game->length];
    entries[count].logit = strtof(strchr(entry, ':') + 1, NULL);
    entries[count].probability = strtof(strrchr(entry, ':') + 1, NULL);
    rk_game_free(after);
  }
  return count;
}

static void read_table(const char *path, Table *table) {
  FILE *const file = open_data(path);
  for (int i = 0; i < POSITIONS; i++) {
    Row row;
    assert_true(read_row(file, '\t', &row));
    float numbers[5]; // "-" reads as 0
    for (int j = 0; j < 5; j++) numbers[j] = strtof(row.cells[4 + j], NULL);
    table->games[i] = game_of(&row);
    table->evaluations[i] =
        (rk_evaluation){numbers[0],
                        {numbers[1], numbers[2], numbers[3]},
                        numbers[4],
                        table->policies[i],
                        read_policy(table->games[i], row.cells[9], table->policies[i])};
  }
  fclose(file);
}

static void check_table(const rk_net *net, const char *path, rk_history history, Tolerance fp32) {
  static Table table;
  read_table(path, &table);
  FOR_ALL_BACKENDS (backend) {
    for (int half = 0; half <= (backend != ref); half++) {
      const rk_eval_options options = {half ? RK_PRECISION_FP16 : RK_PRECISION_FP32, history};
      rk_evaluator *evaluator;
      rk_evaluation found[POSITIONS];
      Comparison comparison = {0};
      assert_ok(rk_evaluator_open(backend, net, &options, &evaluator, &message));
      assert_ok(
          rk_evaluate(evaluator, game_list((Games){table.games}), POSITIONS, found, &message));
      for (int i = 0; i < POSITIONS; i++)
        compare_evaluation(table.games[i], &found[i], &table.evaluations[i],
                           half ? tolerance_of(RK_PRECISION_FP16) : fp32, &comparison);
      print_message("%s, %s, %s: largest error %.2g\n", strrchr(path, '/') + 1,
                    rk_backend_name(backend), half ? "fp16" : "fp32", comparison.worst);
      assert_agree(&comparison, POSITIONS);
      rk_evaluator_close(evaluator);
    }
  }
  for (int i = 0; i < POSITIONS; i++) rk_game_free(table.games[i]);
}

static rk_net *load(const char *path) {
  rk_net *net;
  assert_ok(rk_net_load(path, &net, &message));
  return net;
}

TEST(tiny_networks_match_lc0) {
  const Tolerance tight = {1e-4F, 5e-4F, 3e-5F};
  rk_net *net = load("tests/data/tiny-se-conv.pb.gz");
  check_table(net, "tests/data/tiny-se-conv.tsv", RK_HISTORY_FEN_ONLY, tight);
  check_table(net, "tests/data/tiny-se-conv.fill-no.tsv", RK_HISTORY_NO, tight);
  check_table(net, "tests/data/tiny-se-conv.fill-always.tsv", RK_HISTORY_ALWAYS, tight);
  rk_net_free(net);
  net = load("tests/data/tiny-encodings.pb.gz");
  check_table(net, "tests/data/tiny-encodings.tsv", RK_HISTORY_FEN_ONLY, tight);
  rk_net_free(net);
}

TEST(trained_networks_match_lc0) {
  static const char *const names[] = {"maia-1100", "maia-1500", "maia-1900", "maia-2200",
                                      "meangirl-8"};
  for (size_t i = 0; i < LENGTH(names); i++) {
    char name[64];
    snprintf(name, sizeof name, "nets/%s.pb.gz", names[i]);
    rk_net *const net = load(public_data(name));
    snprintf(name, sizeof name, "lc0-outputs/%s.tsv", names[i]);
    check_table(net, public_data(name), RK_HISTORY_FEN_ONLY, tolerance_of(RK_PRECISION_FP32));
    rk_net_free(net);
  }
}

TEST(the_longest_games_split_a_batch) {
  rk_game *const game = parse("startpos", false), *copies[15];
  for (int i = 1; i < RK_MAX_GAME_PLIES / 4; i++)
    assert_ok(rk_game_play(game, "g1f3 g8f6 f3g1 f6g8", &message));
  assert_ok(rk_game_play(game, "e2e4", &message));
  for (size_t i = 0; i < LENGTH(copies); i++) copies[i] = game;
  rk_net *const net = load("tests/data/tiny-se-conv.pb.gz");
  FOR_KERNEL_BACKENDS (backend) {
    Comparison comparison = {0};
    assert_ok(compare_network((Side){backend, RK_PRECISION_FP32}, (Side){ref}, net, RK_HISTORY_NO,
                              (Games){copies, LENGTH(copies)}, &comparison, &message));
    assert_agree(&comparison, LENGTH(copies));
  }
  rk_net_free(net);
  rk_game_free(game);
}

TEST(an_overflow_is_reported_and_not_returned) {
  rk_game *const game = parse(KIWIPETE, false);
  rk_net *const net = load("tests/data/tiny-se-conv.pb.gz");
  net->input.biases[0] = 1e5F;
  FOR_KERNEL_BACKENDS (backend) {
    for (rk_precision precision = RK_PRECISION_FP32; precision <= RK_PRECISION_FP16; precision++) {
      rk_evaluator *evaluator;
      rk_evaluation result;
      assert_ok(
          rk_evaluator_open(backend, net, &(rk_eval_options){precision}, &evaluator, &message));
      const rk_status status =
          rk_evaluate(evaluator, (const rk_game *[]){game}, 1, &result, &message);
      if (precision == RK_PRECISION_FP16)
        assert_refused(status, RK_FAILURE, "use --precision fp32");
      else
        assert_true(status == RK_OK && isfinite(result.q));
      rk_evaluator_close(evaluator);
    }
  }
  rk_net_free(net);
  rk_game_free(game);
}

int network_tests(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_reference_makes_lc0s_planes),
      cmocka_unit_test(tiny_networks_match_lc0),
      cmocka_unit_test(trained_networks_match_lc0),
      cmocka_unit_test(the_longest_games_split_a_batch),
      cmocka_unit_test(an_overflow_is_reported_and_not_returned),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// Counts against published figures, the reference, and an independent count past 2^64.
#include <glob.h>
#include <rookery/suite.h>

#include "tests/support.h"

static rk_status try_perft(rk_backend *backend, const char *fen, rk_perft_options options,
                           rk_count *nodes) {
  rk_game *const game = parse(fen, false);
  const rk_status status =
      rk_perft(backend, (const rk_game *[]){game}, 1, &options, nodes, &message);
  rk_game_free(game);
  return status;
}

static uint64_t perft(rk_backend *backend, const char *fen, rk_perft_options options) {
  rk_count nodes;
  assert_ok(try_perft(backend, fen, options, &nodes));
  assert_int_equal(nodes.high, 0);
  return nodes.low;
}

TEST(published_counts) {
  static const uint64_t start[] = {1, 20, 400, 8902, 197281, 4865609, 119060324};
  static const uint64_t kiwipete[] = {1, 48, 2039, 97862, 4085603, 193690690};
  FOR_ALL_BACKENDS (backend) {
    for (int depth = 0; depth <= (backend == ref ? 3 : 5); depth++) {
      assert_int_equal(perft(backend, "startpos", (rk_perft_options){depth + 1}), start[depth + 1]);
      assert_int_equal(perft(backend, KIWIPETE, (rk_perft_options){depth, .no_dedup = true}),
                       kiwipete[depth]);
    }
    assert_int_equal(
        perft(backend, "R5k1/5ppp/8/8/8/8/8/4K3 b - -", (rk_perft_options){RK_MAX_DEPTH}), 0);
  }
}

TEST(positions_that_users_bring) {
  FILE *const file = open_data("tests/data/user-cases.tsv");
  int rows = 0;
  for (Row row; read_row(file, '\t', &row); rows++) {
    rk_game *game;
    const rk_status status =
        rk_game_parse(row.cells[2], strcmp(row.cells[1], "-") != 0, &game, &message);
    assert_string_equal(status != RK_OK ? "refuse" : message.text[0] ? "warn" : "ok", row.cells[3]);
    FOR_ALL_BACKENDS (backend) {
      for (int depth = 1; game && depth <= 3; depth++) {
        rk_count nodes;
        assert_ok(rk_perft(backend, (const rk_game *[]){game}, 1, &(rk_perft_options){depth},
                           &nodes, &message));
        assert_int_equal(nodes.low, strtoull(row.cells[3 + depth], NULL, 10));
      }
    }
    rk_game_free(game);
  }
  fclose(file);
  assert_int_equal(rows, 19);
}

static void print_mismatch(const rk_mismatch *mismatch, void *path) {
  print_error("%s:%zu: depth %d\n", (char *)path, mismatch->line, mismatch->depth);
}

static void check_suites(const char *pattern, size_t least) {
  glob_t found;
  assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &found), 0);
  FOR_ALL_BACKENDS (backend) {
    rk_suite_totals totals = {0};
    for (char **path = found.gl_pathv; *path; path++) {
      const rk_suite_options options = {strstr(*path, "960") || strstr(*path, ".perft"),
                                        &(rk_count){backend == ref ? 2000 : 100000},
                                        .on_mismatch = print_mismatch, .context = *path};
      assert_ok(rk_suite_check(backend, *path, &options, &totals, &message));
    }
    assert_true(totals.checked >= least);
    assert_int_equal(totals.mismatched + totals.bad_lines, 0);
  }
  globfree(&found);
}

TEST(our_suites) { check_suites("tests/data/*.epd", 400); }

TEST(public_suites) {
  char pattern[1100];
  snprintf(pattern, sizeof pattern, "%s/*/*.{epd,perft}", public_data("perft"));
  check_suites(pattern, 3000);
}

TEST(tiny_budgets_go_in_parts) {
  static const char endgame[] = "8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -";
  FOR_KERNEL_BACKENDS (backend) {
    for (int no_dedup = 0; no_dedup < 2; no_dedup++) {
      assert_int_equal(perft(backend, endgame, (rk_perft_options){6, no_dedup, 160 << 10}),
                       11030083);
      assert_int_equal(perft(backend, endgame, (rk_perft_options){7, no_dedup, 700 << 10}),
                       178633661);
    }
    rk_count nodes;
    assert_refused(try_perft(backend, KIWIPETE, (rk_perft_options){6, .memory = 1000}, &nodes),
                   RK_FAILURE, "raise `memory`");
  }
}

TEST(games_that_merge_keep_their_own_counts) {
  rk_game *const a = parse("startpos moves g1f3", false), *const b =
                                                              parse("startpos moves b1c3", false);
  FOR_KERNEL_BACKENDS (backend) {
    rk_count nodes[3];
    assert_ok(rk_perft(backend, (const rk_game *[]){a, b, a}, 3, &(rk_perft_options){5}, nodes,
                       &message));
    assert_int_equal(nodes[0].low, 5723523);
    assert_int_equal(nodes[1].low, 5708064);
    assert_int_equal(nodes[2].low, 5723523);
  }
  rk_game_free(a);
  rk_game_free(b);
}

TEST(a_block_of_crowded_positions_overflows_the_queue) {
  rk_game *game = parse("6nk/6pp/Q7/3Q4/1Q6/4Q3/2Q5/K4Q2 b - -", false);
  rk_game *copies[64];
  for (size_t i = 0; i < LENGTH(copies); i++) copies[i] = game;
  FOR_KERNEL_BACKENDS (backend)
    assert_like_ref(backend, (Question){WORK_PERFT, {3}}, (Games){copies, LENGTH(copies)});
  rk_game_free(game);
}

static bool touch(int a, int b) { return abs(a % 8 - b % 8) <= 1 && abs(a / 8 - b / 8) <= 1; }

// Bare kings on a1 and h8, by counting the paths to each pair of squares.
static Wide count_king_walks(int depth) {
  static Wide paths[2][64][64]; // by the mover's square, then the other's
  memset(paths, 0, sizeof paths);
  paths[0][0][63] = 1;
  Wide total = 0;
  for (int ply = 0; ply < depth; ply++) {
    memset(paths[(ply + 1) % 2], 0, sizeof paths[0]);
    total = 0;
    for (int i = 0; i < 64 * 64 * 64; i++) {
      const int from = i / 4096, other = i / 64 % 64, to = i % 64;
      if (from == to || !touch(from, to) || touch(to, other)) continue;
      paths[(ply + 1) % 2][other][to] += paths[ply % 2][from][other];
      total += paths[ply % 2][from][other];
    }
  }
  return total;
}

TEST(counts_pass_64_bits_and_stop_at_128) {
  static const char kings[] = "7k/8/8/8/8/8/8/K7 w - -";
  const Wide expected = count_king_walks(44);
  assert_true(expected >> 110); // so single positions have more than 2^64 paths too
  FOR_KERNEL_BACKENDS (backend) {
    rk_count nodes;
    assert_ok(try_perft(backend, kings, (rk_perft_options){44, .memory = 5 << 20}, &nodes));
    assert_true(wide_of(nodes) == expected);
    // The first overflows in the last sum, the second already in the paths.
    assert_refused(try_perft(backend, kings, (rk_perft_options){49}, &nodes), RK_FAILURE,
                   "128 bits");
    assert_refused(try_perft(backend, kings, (rk_perft_options){60}, &nodes), RK_FAILURE,
                   "128 bits");
  }
  char text[RK_COUNT_TEXT_SIZE];
  rk_count_text((rk_count){UINT64_MAX, UINT64_MAX}, text);
  assert_string_equal(text, "340282366920938463463374607431768211455");
}

// Several games go backward, with sums of 128 bits, or one at a time if that does not fit.
TEST(counts_of_several_games_pass_64_bits_too) {
  rk_game *const game = parse("7k/8/8/8/8/8/8/K7 w - -", false);
  const rk_game *const games[] = {game, game, game};
  rk_count nodes[LENGTH(games)];
  const Wide expected = count_king_walks(44);
  FOR_KERNEL_BACKENDS (backend) {
    for (size_t memory = backend == host ? 1 << 20 : 32 << 20; memory <= 32 << 20; memory *= 32) {
      assert_ok(rk_perft(backend, games, LENGTH(games), &(rk_perft_options){44, .memory = memory},
                         nodes, &message));
      for (size_t i = 0; i < LENGTH(games); i++) assert_true(wide_of(nodes[i]) == expected);
    }
    assert_refused(
        rk_perft(backend, games, LENGTH(games), &(rk_perft_options){49}, nodes, &message),
        RK_FAILURE, "128 bits");
  }
  rk_game_free(game);
}

static void assert_stats(rk_backend *backend, const char *fen, int depth,
                         const uint64_t *expected) {
  rk_game *const game = parse(fen, false);
  rk_count stats[RK_STAT_COUNT];
  assert_ok(rk_perft_stats(backend, (const rk_game *[]){game}, 1, &(rk_perft_options){depth}, stats,
                           &message));
  for (int i = 0; i < RK_STAT_COUNT; i++) assert_int_equal(stats[i].low, expected[i]);
  rk_game_free(game);
}

// The figures are the Grand Chess Tree's.
TEST(published_statistics) {
  FOR_ALL_BACKENDS (backend) {
    assert_stats(backend, KIWIPETE, 3,
                 (uint64_t[RK_STAT_COUNT]){97862, 17102, 45, 3162, 0, 992, 0, 0, 0, 1});
    if (backend == ref) continue;
    assert_stats(
        backend, KIWIPETE, 4,
        (uint64_t[RK_STAT_COUNT]){4085603, 757163, 1929, 128013, 15172, 25432, 42, 6, 0, 43});
    assert_stats(backend, "startpos", 5,
                 (uint64_t[RK_STAT_COUNT]){4865609, 82719, 258, 0, 0, 26998, 6, 0, 0, 347});
  }
  // An en passant capture that opens two lines.
  FOR_ALL_BACKENDS (backend)
    assert_stats(backend, "8/8/4k3/3pP3/8/1B6/8/K3R3 w - d6", 1,
                 (uint64_t[RK_STAT_COUNT]){19, 2, 1, 0, 0, 1, 0, 0, 1});
}

// OEIS A083276.
TEST(distinct_positions) {
  static const uint64_t expected[] = {1, 20, 400, 5362, 72078, 822518};
  rk_game *const game = parse("startpos", false);
  uint64_t found[RK_MAX_DEPTH + 1];
  FOR_ALL_BACKENDS (backend) {
    const int depth = backend == ref ? 4 : 5;
    assert_ok(rk_unique(backend, game, &(rk_perft_options){depth}, found, &message));
    assert_memory_equal(found, expected, (depth + 1) * sizeof *found);
    if (backend == ref) continue;
    // In the first, the last ply does not fit. In the second, nor does the one before.
    assert_ok(rk_unique(backend, game, &(rk_perft_options){4, .memory = 1 << 19}, found, &message));
    assert_memory_equal(found, expected, 5 * sizeof *found);
    assert_ok(
        rk_unique(backend, game, &(rk_perft_options){4, .memory = 160 << 10}, found, &message));
    assert_memory_equal(found, expected, 5 * sizeof *found);
    assert_refused(
        rk_unique(backend, game, &(rk_perft_options){12, .memory = 1 << 21}, found, &message),
        RK_FAILURE, "ply 4 does not fit");
  }
  rk_game_free(game);
}

TEST(a_full_ply_may_end_in_mates) {
  rk_game *game = parse("7k/5Q2/5K2/8/8/8/8/8 w - -", false);
  FOR_KERNEL_BACKENDS (backend)
    assert_like_ref(backend, (Question){WORK_UNIQUE, {4}}, (Games){&game, 1});
  rk_game_free(game);
}

static bool stop_at_a_third(double done, void *last) {
  assert_true(done >= *(double *)last && done <= 1);
  *(double *)last = done;
  return done < 0.33;
}

TEST(progress_rises_and_can_cancel) {
  FOR_KERNEL_BACKENDS (backend) {
    double last = 0;
    rk_count nodes;
    assert_refused(try_perft(backend, "startpos",
                             (rk_perft_options){6, true, 1 << 20, stop_at_a_third, &last}, &nodes),
                   RK_CANCELLED, "interrupted");
    assert_true(last >= 0.33 && last < 0.5);
    last = 0; // merging, in units
    assert_refused(try_perft(backend, "startpos",
                             (rk_perft_options){6, false, 200 << 10, stop_at_a_third, &last},
                             &nodes),
                   RK_CANCELLED, "interrupted");
    assert_true(last >= 0.33 && last < 0.5);
  }
}

int perft_tests(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(published_counts),
      cmocka_unit_test(positions_that_users_bring),
      cmocka_unit_test(our_suites),
      cmocka_unit_test(public_suites),
      cmocka_unit_test(tiny_budgets_go_in_parts),
      cmocka_unit_test(games_that_merge_keep_their_own_counts),
      cmocka_unit_test(a_block_of_crowded_positions_overflows_the_queue),
      cmocka_unit_test(counts_pass_64_bits_and_stop_at_128),
      cmocka_unit_test(counts_of_several_games_pass_64_bits_too),
      cmocka_unit_test(published_statistics),
      cmocka_unit_test(distinct_positions),
      cmocka_unit_test(a_full_ply_may_end_in_mates),
      cmocka_unit_test(progress_rises_and_can_cancel),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// Merging in any budget: the counts stay the same, and so, nearly, does the work.
#include "offload/backend.h"
#include "offload/chess/list.h"
#include "src/core/random.h"
#include "src/perft/task.h"
#include "tests/support.h"

#define BARE_KING "7k/8/8/8/8/8/8/KQR5 w - -"

// A host backend of one thread, which records its launches. Threads would only wait for each other.
static rk_backend *recorded;
static Timeline timeline;

static int open_recorded(void **state) {
  (void)state;
  Device alone;
  device_open_host(1, &alone);
  alone.timeline = &timeline;
  return wrap_device(&alone, &recorded, &message);
}

static int close_recorded(void **state) {
  (void)state;
  rk_backend_close(recorded);
  free(timeline.events);
  timeline = (Timeline){0};
  return 0;
}

typedef struct {
  size_t edges; // that were listed for merging
  bool divided; // into units, which prune
} WorkDone;

static WorkDone take_work(void) {
  WorkDone work = {0};
  for (size_t i = 0; i < timeline.count; i++) {
    const Event *const event = &timeline.events[i];
    if (strcmp(event->name, "list_chunk") == 0) work.edges += event->bytes / sizeof(TreeEdge);
    work.divided |= strcmp(event->name, "prune_chunk") == 0;
  }
  timeline.count = 0;
  return work;
}

static void count_run(rk_backend *backend, const rk_game *game, rk_run_options options,
                      rk_run_result *result) {
  rk_run *run;
  assert_ok(rk_run_open(backend, game, &options, &run, &message));
  assert_ok(rk_run_count(run, &backend, 1, &message));
  assert_ok(rk_run_finish(run, result, &message));
  rk_run_close(run);
}

static WorkDone work_of_depth_7(bool divide, size_t memory) {
  static rk_run_result result;
  rk_game *const game = parse("startpos", false);
  take_work();
  count_run(recorded, game, (rk_run_options){{7, .memory = memory}, divide}, &result);
  assert_int_equal(result.totals[RK_STAT_NODES].low, 3195901860);
  rk_game_free(game);
  return take_work();
}

TEST(divide_and_a_small_budget_add_little_work) {
  const WorkDone plain = work_of_depth_7(false, 0);
  assert_false(plain.divided);
  assert_int_equal(work_of_depth_7(true, 0).edges, plain.edges - 20);
  // Ply 4 takes 3.6 MB. Units make its parts, and the plies above them again.
  for (int divide = 0; divide < 2; divide++) {
    const WorkDone tight = work_of_depth_7(divide, 1 << 20);
    assert_true(tight.divided);
    assert_in_range(tight.edges, plain.edges, plain.edges * 3 / 2);
  }
}

TEST(the_last_ply_is_listed_once_though_it_does_not_fit) {
  rk_game *const game = parse("startpos", false);
  uint64_t found[5];
  take_work();
  assert_ok(rk_unique(recorded, game, &(rk_perft_options){4, .memory = 1 << 19}, found, &message));
  assert_int_equal(found[4], 72078);
  assert_int_equal(take_work().edges, 20 + 400 + 8902 + 118522);
  rk_game_free(game);
}

// White's moves fall into a few buckets, one for each square of the king, and each is larger than
// the budget.
TEST(a_bare_king_makes_one_huge_bucket) {
  rk_game *game = parse(BARE_KING, false);
  FOR_KERNEL_BACKENDS (backend) {
    assert_like_ref(backend, (Question){WORK_UNIQUE, {5, .memory = 300 << 10}}, (Games){&game, 1});
    rk_count plain, merged;
    assert_ok(rk_perft(backend, (const rk_game *[]){game}, 1, &(rk_perft_options){6, true}, &plain,
                       &message));
    assert_ok(rk_perft(backend, (const rk_game *[]){game}, 1,
                       &(rk_perft_options){6, .memory = 200 << 10}, &merged, &message));
    assert_int_equal(merged.low, plain.low);
  }
  rk_game_free(game);
}

// In each, a pawn may or may not be pinned when another lands beside it, by one step or by two.
TEST(an_en_passant_square_counts_only_where_the_capture_is_legal) {
  static const char *const fens[] = {"8/8/8/8/k2p3R/8/2P1P3/4K3 w - -",
                                     "3k4/2p1p3/8/3P4/8/8/8/3K1r2 w - -",
                                     "3r3k/2p1p3/8/3P4/8/8/8/3K4 b - -"};
  for (size_t i = 0; i < LENGTH(fens); i++) {
    rk_game *game = parse(fens[i], false);
    FOR_KERNEL_BACKENDS (backend)
      for (size_t memory = 0; memory <= 200 << 10; memory += 200 << 10)
        assert_like_ref(backend, (Question){WORK_UNIQUE, {4, .memory = memory}}, (Games){&game, 1});
    rk_game_free(game);
  }
}

// The count with no merging uses none of the merging kernels, and the perft tests compare it with
// the reference.
TEST(any_budget_gives_the_same_counts_in_random_positions) {
  enum { POSITIONS = 20, NODES = 10000000 }; // each goes deeper until it has that many
  static rk_run_result plain, merged;
  Games games;
  assert_ok(random_positions(19, GAMES_ALL, POSITIONS, &games, &message));
  Random random = {5};
  int divided = 0;
  for (size_t i = 0; i < games.count; i++) {
    rk_run_options options = {{.no_dedup = true}, i % 2, i % 5 == 0};
    do {
      options.perft.depth++;
      count_run(recorded, games.games[i], options, &plain);
    } while (options.perft.depth < 9 && plain.totals[0].low < NODES / (options.stats ? 100 : 1));
    options.perft.no_dedup = false;
    options.perft.memory = (35 + random_below(&random, 25)) * options.perft.depth << 10;
    count_run(recorded, games.games[i], options, &merged);
    if (memcmp(&merged, &plain, sizeof plain) != 0)
      fail_msg("%s, depth %d in %zu bytes", game_text(games.games[i]), options.perft.depth,
               options.perft.memory);
    divided += take_work().divided;
  }
  assert_true(divided > 0);
  free_games(games);
}

static void count_unique_run(rk_backend *backend, const rk_game *game, rk_run_options options,
                             uint64_t *positions, size_t *units) {
  rk_run *run;
  assert_ok(rk_run_open_unique(backend, game, &options, &run, &message));
  assert_ok(rk_run_count(run, &backend, 1, &message));
  assert_ok(rk_run_finish_unique(run, positions, &message));
  *units += rk_run_describe(run).units;
  rk_run_close(run);
}

TEST(units_of_distinct_positions_add_up_at_every_ply) {
  enum { POSITIONS = 60, FEWEST = 3000 };
  Games games;
  assert_ok(random_positions(23, GAMES_ALL, POSITIONS, &games, &message));
  size_t units = 0;
  for (size_t i = 0; i < games.count; i++) {
    uint64_t plain[RK_MAX_DEPTH + 1], split[RK_MAX_DEPTH + 1];
    rk_run_options options = {.verify = 0.3, .units = 2 + i % 9};
    do {
      options.perft.depth++;
      assert_ok(rk_unique(recorded, games.games[i], &options.perft, plain, &message));
    } while (options.perft.depth < 8 && plain[options.perft.depth] < FEWEST);
    count_unique_run(recorded, games.games[i], options, split, &units);
    if (memcmp(split, plain, (options.perft.depth + 1) * sizeof *plain) != 0)
      fail_msg("%s, depth %d", game_text(games.games[i]), options.perft.depth);
    take_work();
  }
  assert_true(units > 4 * POSITIONS);
  free_games(games);
}

TEST(the_two_kinds_of_run_are_not_mixed_up) {
  static rk_run_result result;
  uint64_t positions[2];
  rk_game *const game = parse("startpos", false);
  rk_run *run;
  assert_refused(rk_run_open_unique(host, game, &(rk_run_options){{1}, true}, &run, &message),
                 RK_BAD_INPUT, "no `divide`");
  assert_ok(rk_run_open_unique(host, game, NULL, &run, &message));
  assert_refused(rk_run_finish_unique(run, positions, &message), RK_FAILURE, "still to do");
  assert_ok(rk_run_count(run, &host, 1, &message));
  assert_refused(rk_run_finish(run, &result, &message), RK_BAD_INPUT, "rk_run_finish_unique");
  assert_ok(rk_run_finish_unique(run, positions, &message));
  assert_int_equal(positions[0], 1);
  rk_run_close(run);
  assert_ok(rk_run_open(host, game, NULL, &run, &message));
  assert_refused(rk_run_finish_unique(run, positions, &message), RK_BAD_INPUT, "rk_run_finish");
  rk_run_close(run);
  rk_game_free(game);
}

int merge_tests(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(divide_and_a_small_budget_add_little_work),
      cmocka_unit_test(the_last_ply_is_listed_once_though_it_does_not_fit),
      cmocka_unit_test(a_bare_king_makes_one_huge_bucket),
      cmocka_unit_test(an_en_passant_square_counts_only_where_the_capture_is_legal),
      cmocka_unit_test(any_budget_gives_the_same_counts_in_random_positions),
      cmocka_unit_test(units_of_distinct_positions_add_up_at_every_ply),
      cmocka_unit_test(the_two_kinds_of_run_are_not_mixed_up),
  };
  return cmocka_run_group_tests(tests, open_recorded, close_recorded);
}

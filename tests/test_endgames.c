// Endgame tables: their values, the choice of moves, budgets of memory, and verifying.
#include <ftw.h>

#include "cpu_ref/endgame_lookup.h"
#include "src/chess/game.h"
#include "src/core/backend.h"
#include "src/core/endgame_operations.h"
#include "src/core/random.h"
#include "src/diff/endgames.h"
#include "src/endgames/endgames.h"
#include "src/endgames/placed.h"
#include "src/endgames/probe.h"
#include "tests/support.h"

#define OPTIONS(...) (&(rk_endgames_options){sizeof(rk_endgames_options), __VA_ARGS__})

static rk_endgames *tables; // in memory: KPvKP and all that it depends on
static char folder[] = "/tmp/rookery-test-XXXXXX";

static Material named(const char *name) {
  Material material;
  assert_ok(parse_material(name, strlen(name), &material, &message));
  return material;
}

static rk_endgame_probe probe_game(const rk_game *game) {
  rk_endgame_probe probe = {sizeof probe};
  assert_ok(rk_endgames_probe(tables, game, &probe, &message));
  return probe;
}

TEST(names_and_dependencies) {
  Material materials[ENDGAME_TABLES], dependencies[MAX_DEPENDENCIES];
  bool earlier[MATERIAL_SLOTS] = {false};
  int by_pieces[RK_ENDGAME_MAX_PIECES + 1] = {0};
  list_materials(materials);
  for (const Material *m = materials; m < materials + ENDGAME_TABLES; m++) {
    assert_int_equal(named(material_name(*m).text), *m);
    assert_int_equal(table_entries(*m) % TABLE_BLOCK_ENTRIES, 0);
    assert_false(earlier[material_slot(*m)]);
    for (int i = list_dependencies(*m, dependencies); i-- > 0;)
      assert_true(earlier[material_slot(dependencies[i])]);
    earlier[material_slot(*m)] = true;
    by_pieces[material_pieces(*m)]++;
  }
  assert_memory_equal(by_pieces + 3, ((int[]){5, 30, 110}), 3 * sizeof(int));
  assert_int_equal(list_dependencies(named("KQPvKP"), dependencies), 14);
  assert_string_equal(material_name(named("krkpr")).text, "KRPvKR");
}

// The kernels' and the reference's layouts agree in every table, those of 5 pieces too.
TEST(every_table_has_the_references_layout) {
  Material materials[ENDGAME_TABLES];
  list_materials(materials);
  Random random = {1};
  for (const Material *m = materials; m < materials + ENDGAME_TABLES; m++) {
    for (int i = 0; i < 200; i++) {
      const RefPlace place = {*m, random_below(&random, (int)table_entries(*m))};
      RefBoard expected;
      Position position;
      if (!ref_endgame_board(place, &expected)) continue;
      assert_true(entry_position(*m, place.index, &position));
      const RefBoard found = ref_board(&position);
      assert_memory_equal(&found, &expected, sizeof found);
    }
  }
}

TEST(known_positions) {
  static const struct {
    const char *fen;
    rk_endgame_result result;
    int mate, zeroing;
    const char *move; // if only one is best
  } known[] = {
      {"8/8/8/8/2r5/8/2k5/K6Q w - - 0 1", RK_ENDGAME_WIN, 69, 59},
      {"k6q/2K5/8/2R5/8/8/8/8 b - - 41 60", RK_ENDGAME_WIN, 69, 59},
      {"k6q/2K5/8/2R5/8/8/8/8 b - - 42 60", RK_ENDGAME_DRAW, 69, 59},
      {"k7/8/1K6/8/8/8/8/7R w - - 99 80", RK_ENDGAME_WIN, 1, 1, "h1h8"},
      {"k6R/8/1K6/8/8/8/8/8 b - - 100 80", RK_ENDGAME_LOSS, 0, 0, ""},
      {"k7/2Q5/1K6/8/8/8/8/8 b - - 0 1", RK_ENDGAME_DRAW, -1, -1, ""},
      {"k7/8/1K6/8/8/8/8/8 b - - 0 1", RK_ENDGAME_DRAW, -1, -1, "a8b8"},
      {"8/k1P5/2K5/8/8/8/8/8 w - - 0 1", RK_ENDGAME_WIN, 3, 1, "c7c8r"}, // a queen stalemates
  };
  for (size_t i = 0; i < LENGTH(known); i++) {
    rk_game *const game = parse(known[i].fen, false);
    const rk_endgame_probe probe = probe_game(game);
    char move[RK_MOVE_TEXT_SIZE] = "";
    if (probe.best_move) rk_move_text(game, probe.best_move, move);
    if (probe.result != known[i].result || probe.mate_plies != known[i].mate ||
        probe.zeroing_plies != known[i].zeroing ||
        (known[i].move && strcmp(move, known[i].move) != 0))
      fail_msg("%s: %d, %d, %d, %s", known[i].fen, probe.result, probe.mate_plies,
               probe.zeroing_plies, move);
    rk_game_free(game);
  }
}

// Half of the positions have an en passant square. The reference plays their moves.
TEST(lookups_follow_from_the_references_moves) {
  enum { COUNT = 20000 };
  static EndgameValue values[COUNT];
  Games games;
  assert_ok(random_endings(1, "KPvKP", COUNT, &games, &message));
  FOR_ALL_BACKENDS (backend) {
    PlacedEndgames placed;
    assert_ok(place_endgames(tables, backend, 0, &placed, &message));
    assert_int_equal(placed.count, rk_endgames_count(tables));
    assert_ok(backend->operations->endgames->look_up(backend, &placed.tables, game_list(games),
                                                     COUNT, values, &message));
    release_endgames(&placed);
    int changed_by_en_passant = 0;
    for (size_t i = 0; i < COUNT; i++) {
      RefBoard board = ref_last_board(games.games[i]);
      RefMove moves[REF_MAX_MOVES];
      RefDistances best = REF_MATED;
      const int count = ref_legal_moves(&board, moves);
      for (const RefMove *move = moves; move < moves + count; move++) {
        const RefBoard next = ref_play(&board, *move);
        EndgameEntry after;
        assert_true(ref_endgame_entry(&tables->in_memory, &next, &after));
        ref_add_move(&best, after,
                     ref_is_capture(&board, *move) || ref_is_pawn_move(&board, *move));
      }
      best = ref_distances(count > 0 ? ref_entry_of(best) : 0);
      if (count > 0 && (values[i].mate_plies != best.mate.plies ||
                        values[i].zeroing_plies != best.zeroing.plies))
        fail_msg("%s: %s", backend->name, game_text(games.games[i]));
      board.en_passant = REF_NONE;
      changed_by_en_passant +=
          ref_endgame_lookup(&tables->in_memory, &board, 0).mate_plies != values[i].mate_plies;
    }
    assert_true(changed_by_en_passant > COUNT / 10);
  }
  free_games(games);
}

// Both sides play the best move to the end, or the loser a random one. Returns the plies to mate.
static int play_out(rk_game *game, Random *loser) {
  for (int plies = 0;; plies++) {
    rk_endgame_probe probe = probe_game(game);
    assert_int_not_equal(probe.result, RK_ENDGAME_DRAW);
    if (!probe.best_move) return plies;
    assert_true(game->last.clock < FIFTY_MOVES && plies < 1000);
    rk_move moves[RK_MAX_MOVES];
    if (loser && probe.result == RK_ENDGAME_LOSS)
      probe.best_move = moves[random_below(loser, (int)rk_game_legal_moves(game, moves))];
    assert_ok(rk_game_push(game, probe.best_move, &message));
  }
}

TEST(the_best_move_wins_with_any_clock_that_allows_it) {
  Random random = {2};
  int shortest = 0, detours = 0;
  for (const char *const *name = (const char *[]){"KQvKR", "KRvKP", "KPvKP", NULL}; *name; name++) {
    Games games;
    assert_ok(random_endings(3, *name, 300, &games, &message));
    for (size_t i = 0; i < games.count; i++) {
      Position start = games.games[i]->start;
      const rk_endgame_probe probe = probe_game(games.games[i]);
      if (probe.zeroing_plies <= 0) continue;
      start.clock = i % 3 == 0 ? 0 : FIFTY_MOVES - probe.zeroing_plies; // the last that still wins
      set_start(games.games[i], &start);
      const int plies = play_out(games.games[i], i % 3 == 2 ? &random : NULL);
      if (start.clock == 0) assert_int_equal(plies, probe.mate_plies);
      shortest += start.clock == 0;
      detours += plies > probe.mate_plies;
    }
    free_games(games);
  }
  assert_true(shortest > 100 && detours > 10);
}

static void keep_plan(const rk_endgames_plan *plan, void *kept) {
  *(rk_endgames_plan *)kept = *plan;
}

// That budget holds one promotion's table at a time, so the others are dropped and read again.
TEST(the_least_memory_gives_the_same_table) {
  FOR_KERNEL_BACKENDS (backend) {
    rk_endgames_plan plan;
    rk_endgames *made;
    assert_ok(rk_endgames_generate(backend, OPTIONS(3, .on_plan = keep_plan, .context = &plan),
                                   &made, &message));
    rk_endgames_close(made);
    assert_true(plan.tables == 5 && plan.least_memory < plan.memory);
    assert_refused(
        rk_endgames_generate(backend, OPTIONS(3, .memory = plan.least_memory - 1), &made, &message),
        RK_FAILURE, "KPvK needs");
    assert_ok(
        rk_endgames_generate(backend, OPTIONS(3, .memory = plan.least_memory), &made, &message));
    const int slot = material_slot(named("KPvK"));
    assert_int_equal(memcmp(made->in_memory.tables[slot], tables->in_memory.tables[slot],
                            table_bytes(named("KPvK"))),
                     0);
    rk_endgames_close(made);
  }
}

// Saves KPvK with right checksums, and one entry changed by `flipped`.
static void plant(const char *fen, EndgameEntry flipped) {
  rk_game *const game = parse(fen, false);
  const RefBoard board = ref_last_board(game);
  const RefPlace place = ref_endgame_place(&board);
  EndgameEntry *const table = tables->in_memory.tables[material_slot(place.material)];
  table[place.index] ^= flipped;
  assert_ok(save_table_file(folder, place.material, host, table, 1, &(TableFacts){0}, &message));
  table[place.index] ^= flipped;
  rk_game_free(game);
}

TEST(verify_finds_a_planted_entry) {
  static const char fen[] = "8/k1P5/2K5/8/8/8/8/8 w - - 0 1"; // only a promotion gives its value
  assert_ok(rk_endgames_make(host, folder, OPTIONS(3), &message));
  rk_endgames_plan plan;
  assert_ok(
      rk_endgames_verify(host, folder, OPTIONS(.on_plan = keep_plan, .context = &plan), &message));
  assert_true(plan.tables == 5 && plan.least_memory < plan.memory);
  const size_t budgets[] = {0, plan.least_memory};
  FOR_ALL_BACKENDS (backend) {
    for (size_t i = 0; i < (backend == ref ? 1 : LENGTH(budgets)); i++) {
      const rk_endgames_options *const options = OPTIONS(.only = "KPvK", .memory = budgets[i]);
      plant(fen, 0);
      assert_ok(rk_endgames_verify(backend, folder, options, &message));
      plant(fen, i == 0 ? 2 : 2 << MATE_BITS);
      assert_refused(rk_endgames_verify(backend, folder, options, &message), RK_DISAGREE,
                     "KPvK.rkeg: ");
    }
  }
  plant("7k/8/8/8/8/8/P7/K7 w - - 0 1", 2); // its predecessors, with Black to move, come later
  assert_refused(rk_endgames_verify(host, folder, NULL, &message), RK_DISAGREE, "1 of 5 tables");
  assert_contains(message.text, "The first is entry 63, 7k/8/8/8/8/8/P7/K7 w");
}

TEST(a_budget_takes_the_smaller_tables_first) {
  rk_endgames *stored;
  PlacedEndgames placed;
  assert_ok(rk_endgames_make(host, folder, OPTIONS(.only = "KPvK,KNvKN"), &message));
  assert_ok(rk_endgames_open(folder, NULL, &stored, &message));
  assert_true(rk_endgames_count(stored) == 6 && rk_endgames_pieces(stored) == 4);
  FOR_ALL_BACKENDS (backend) {
    assert_ok(place_endgames(stored, backend, table_bytes(named("KNvKN")), &placed, &message));
    assert_true(placed.count == 5 && placed.pieces == 3);
    release_endgames(&placed);
  }
  rk_endgames_close(stored);
}

static bool stop_half_way(double done, void *context) { return (void)context, done < 0.5; }

// A caller that was compiled against a shorter structure.
TEST(fields_past_size_are_left_alone) {
  rk_endgames *made;
  const rk_endgames_options options = {offsetof(rk_endgames_options, threads), .only = "KBvK",
                                       .threads = -1};
  assert_ok(rk_endgames_generate(host, &options, &made, &message));
  rk_game *const game = parse("k7/8/1K6/8/8/8/8/5B2 w - - 0 1", false);
  rk_endgame_probe probe = {offsetof(rk_endgame_probe, best_move), .best_move = 1};
  assert_ok(rk_endgames_probe(made, game, &probe, &message));
  assert_true(probe.mate_plies == -1 && probe.best_move == 1);
  rk_game_free(game);
  rk_endgames_close(made);
}

TEST(refusals) {
  rk_endgames *made;
  assert_refused(rk_endgames_generate(host, &(rk_endgames_options){0}, &made, &message),
                 RK_BAD_INPUT, "`size`");
  assert_refused(rk_endgames_generate(host, OPTIONS(6), &made, &message), RK_BAD_INPUT, "3 to 5");
  assert_refused(rk_endgames_generate(ref, OPTIONS(5), &made, &message), RK_BAD_INPUT, "at most 4");
  assert_refused(rk_endgames_generate(host, OPTIONS(3, .progress = stop_half_way), &made, &message),
                 RK_CANCELLED, "interrupted");
  assert_null(made);
  rk_game *const game = parse("k7/8/1K6/8/8/8/8/5BBN w - - 0 1", false);
  assert_refused(rk_endgames_probe(tables, game, &(rk_endgame_probe){0}, &message), RK_BAD_INPUT,
                 "`size`");
  assert_refused(
      rk_endgames_probe(tables, game, &(rk_endgame_probe){sizeof(rk_endgame_probe)}, &message),
      RK_BAD_INPUT, "no table for KBBNvK");
  assert_false(endgames_cover(tables, &game->last));
  rk_game_free(game);
}

static int set_up(void **state) {
  (void)state;
  return !mkdtemp(folder) ||
         rk_endgames_generate(device ? device : host, OPTIONS(.only = "KPvKP"), &tables, &message);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
  (void)facts, (void)kind, (void)place;
  return remove(path);
}

static int tear_down(void **state) {
  (void)state;
  rk_endgames_close(tables);
  return nftw(folder, remove_entry, 2, FTW_DEPTH);
}

int endgame_tests(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(names_and_dependencies),
      cmocka_unit_test(every_table_has_the_references_layout),
      cmocka_unit_test(known_positions),
      cmocka_unit_test(lookups_follow_from_the_references_moves),
      cmocka_unit_test(the_best_move_wins_with_any_clock_that_allows_it),
      cmocka_unit_test(the_least_memory_gives_the_same_table),
      cmocka_unit_test(verify_finds_a_planted_entry),
      cmocka_unit_test(a_budget_takes_the_smaller_tables_first),
      cmocka_unit_test(fields_past_size_are_left_alone),
      cmocka_unit_test(refusals),
  };
  return cmocka_run_group_tests(tests, set_up, tear_down);
}

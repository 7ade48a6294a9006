// The differential run fails on backends with planted faults, and says where they are.
#include <math.h>

#include "cpu_ref/ref.h"
#include "offload/backend.h"
#include "src/chess/game.h"
#include "src/diff/diff.h"
#include "src/diff/features.h"
#include "tests/support.h"

enum { ROUND = 500 };

static rk_case_result outcome;
static Operations operations; // of the faulty backend

static void start_from(const rk_backend *sound) {
  operations = *sound->operations;
  operations.open_clone = NULL;
}

static void run_with(const char *name, rk_backend *a, rk_backend *b, size_t positions) {
  Case test = *find_case(name);
  if (test.work == WORK_MOVES) test.batch = ROUND;
  assert_ok(run_case(&test, a, b,
                     &(rk_diff_options){1, positions, .kinds = GAMES_ALL, .threads = 3}, &outcome,
                     &message));
}

static void run_faulty(const char *name, size_t positions) {
  RefBackend faulty = {{&operations, "ref"}, 1};
  run_with(name, &faulty.base, ref, positions);
  free(faulty.base.moves);
}

// Promotes to a king for a knight on the b-file.
static rk_status mislist(rk_backend *backend, const rk_game *const *games, size_t count,
                         rk_move_list *lists, rk_message *text) {
  const rk_status status = ref->operations->legal_moves(backend, games, count, lists, text);
  for (size_t i = 0, at = 0; i < count; i++)
    for (size_t j = 0; j < lists[i].count; j++, at++)
      if (promotion_of(backend->moves[at]) == PIECE_KNIGHT &&
          destination_of(backend->moves[at]) % 8 == 1)
        backend->moves[at] |= 4 << 12;
  return status;
}

TEST(a_wrong_list_is_shrunk_to_the_pieces_that_matter) {
  start_from(ref);
  operations.legal_moves = mislist;
  run_faulty("moves", 200);
  assert_int_equal(outcome.finding, RK_FOUND_DIFFERENCE);
  assert_contains(outcome.diagnosis.text, "n is missing");
  assert_int_equal(outcome.replay, RK_REPLAY_SMALLEST);
  rk_game *const game = parse(outcome.smallest.text, false);
  assert_in_range(__builtin_popcountll(game->last.side[0] | game->last.side[1]), 3, 4);
  rk_game_free(game);
}

static rk_status keep_rights(rk_backend *backend, const rk_game *const *games, const rk_move *moves,
                             size_t count, Position *results, rk_message *text) {
  const rk_status status = ref->operations->play(backend, games, moves, count, results, text);
  for (size_t i = 0; i < count; i++) results[i].castling = games[i]->last.castling;
  return status;
}

static rk_status miscount(rk_backend *backend, const rk_game *const *games, size_t count,
                          const rk_perft_options *options, int columns, rk_count *counts,
                          rk_message *text) {
  const rk_status status = ref_perft(backend, games, count, options, columns, counts, text);
  counts[count * columns - 1].high += count > 1 || options->depth == 3;
  return status;
}

static rk_status overcount(rk_backend *backend, const rk_game *game,
                           const rk_perft_options *options, const Unit *unit, bool recount,
                           uint64_t *positions, rk_message *text) {
  const rk_status status = ref_unique(backend, game, options, unit, recount, positions, text);
  positions[options->depth] += options->depth == 3;
  return status;
}

TEST(each_kind_of_chess_case_catches_a_fault) {
  start_from(ref);
  operations.play = keep_rights;
  run_faulty("make-move", 20);
  assert_contains(outcome.diagnosis.text, "castling rooks after");

  start_from(ref);
  operations.perft = miscount;
  operations.unique = overcount;
  run_faulty("perft-2", 4);
  assert_string_equal(outcome.diagnosis.text,
                      "the position is right alone, and wrong in its batch");
  assert_true(outcome.replay == RK_REPLAY_SEED && outcome.seed == 1 && outcome.positions == 4);
  run_faulty("perft-stats", 1);
  assert_contains(outcome.detail.text, "upper half of double_discovered_mates is extra");
  run_faulty("unique", 1);
  assert_contains(outcome.diagnosis.text, "at depth 3, distinct positions at ply 3");
}

static void (*corrupt)(rk_net *net);

static rk_status open_corrupted(const rk_evaluator *base, const rk_net *net,
                                rk_evaluator **evaluator, rk_message *text) {
  static rk_net copy;
  copy = *net;
  corrupt(&copy);
  return ref->operations->open_evaluator(base, &copy, evaluator, text);
}

static void corrupt_planes(rk_net *net) { net->input_format = 2; }
static void corrupt_input(rk_net *net) {
  if (net->blocks[0].first.biases) net->input.biases = net->blocks[0].first.biases;
}
static void corrupt_block(rk_net *net) { net->blocks[1].first.biases = net->input.biases; }
static void corrupt_gate(rk_net *net) { net->blocks[0].squeeze.biases = net->input.biases; }
static void corrupt_embedding(rk_net *net) {
  net->embedding.gate_shifts = net->embedding.gate_scales;
}
static void corrupt_epsilon(rk_net *net) { net->stack.encoders[1].norm.epsilon = 1e-1F; }
static void corrupt_smolgen(rk_net *net) { net->smolgen_activation = ACTIVATION_RELU; }
static void corrupt_policy(rk_net *net) { net->policy.activation = ACTIVATION_TANH; }
static void corrupt_value(rk_net *net) { net->value.output.biases = net->input.biases; }
static void corrupt_moves_left(rk_net *net) { net->moves_left.output.biases = net->input.biases; }

TEST(the_first_layer_that_differs_is_named) {
  static const struct {
    void (*corrupt)(rk_net *net);
    const char *test, *part;
  } faults[] = {
      {corrupt_planes, "tower-20-se-fp32", "is the input planes: channel"},
      {corrupt_input, "tower-20-se-fp32", "is the input layer: channel"},
      {corrupt_block, "tower-20-se-fp32", "is residual block 2 of 2: channel"},
      {corrupt_gate, "tower-20-se-fp32", "is the squeeze-excitation of residual block 1 of 2"},
      {corrupt_embedding, "encoder-4x16-fp32", "is the embedding's norm, gates"},
      {corrupt_epsilon, "encoder-4x16-fp32", "is encoder 2 of 2"},
      {corrupt_smolgen, "encoder-4x16-fp32", "is the smolgen of encoder 1 of 2"},
      {corrupt_policy, "tower-20-se-fp32", "is the policy head"},
      {corrupt_value, "tower-20-se-fp32", "is the value head: q"},
      {corrupt_moves_left, "tower-20-se-fp32", "is the moves-left head"},
  };
  start_from(ref);
  operations.open_evaluator = open_corrupted;
  for (size_t i = 0; i < LENGTH(faults); i++) {
    corrupt = faults[i].corrupt;
    run_faulty(faults[i].test, 1);
    assert_contains(outcome.diagnosis.text, faults[i].part);
    assert_contains(outcome.diagnosis.text, "an error of");
  }
}

static const Operations *sound;
static ptrdiff_t stray; // where a byte is written, from the start of an array of 10

static rk_status open_faulty_clone(const rk_backend *backend, int teams, Guard *guard,
                                   rk_backend **cloned, rk_message *text) {
  const rk_status status = sound->open_clone(backend, teams, guard, cloned, text);
  (*cloned)->operations = &operations;
  return status;
}

static void run_cloned(const rk_backend *backend, const char *name, size_t positions) {
  OffloadBackend faulty = *(const OffloadBackend *)backend;
  sound = backend->operations;
  operations.open_clone = open_faulty_clone;
  faulty.base = (rk_backend){&operations, backend->name, .gpu = backend->gpu};
  run_with(name, &faulty.base, host, positions);
  free(faulty.base.moves);
}

static rk_status write_out_of_bounds(rk_backend *backend, const rk_game *const *games, size_t count,
                                     rk_move_list *lists, rk_message *text) {
  const Device *const on = device_of(backend);
  unsigned char *const array = device_alloc(on, 10), fresh[10];
  assert_true(device_download(on, fresh, array, 10) && device_upload(on, array + stray, "", 1));
  assert_true(fresh[0] == POISON_BYTE && fresh[9] == POISON_BYTE);
  device_free(on, array);
  return sound->legal_moves(backend, games, count, lists, text);
}

TEST(fresh_memory_is_poisoned_and_guarded) {
  FOR_KERNEL_BACKENDS (backend) {
    start_from(backend);
    operations.legal_moves = write_out_of_bounds;
    for (stray = -1; stray <= 10; stray += stray == 0 ? 9 : 1) {
      run_cloned(backend, "moves", 3);
      assert_int_equal(outcome.finding,
                       stray == -1 || stray == 10 ? RK_FOUND_OVERRUN : RK_FOUND_NOTHING);
    }
    assert_contains(outcome.detail.text, "wrote at byte 10 of an array of 10 bytes");
  }
}

static rk_status corrupt_a_move_alone(rk_backend *backend, const rk_game *const *games,
                                      size_t count, rk_move_list *lists, rk_message *text) {
  const rk_status status = sound->legal_moves(backend, games, count, lists, text);
  if (device_of(backend)->teams == 1 && count == 5) backend->moves[0] = 0;
  return status;
}

TEST(other_team_counts_and_later_rounds_are_compared) {
  rk_backend *pair;
  assert_ok(rk_backend_open(&(rk_backend_options){RK_BACKEND_HOST, .threads = 2}, &pair, &message));
  start_from(pair);
  operations.legal_moves = corrupt_a_move_alone;
  run_cloned(pair, "moves", 5);
  assert_int_equal(outcome.finding, RK_FOUND_RACE);
  assert_contains(outcome.detail.text, "with a team count of 1");

  // Threads take the later rounds, with one team each.
  run_cloned(pair, "moves", 6 * ROUND + 5);
  assert_int_equal(outcome.finding, RK_FOUND_DIFFERENCE);
  assert_int_equal(outcome.compared, 6 * ROUND + 5);
  assert_int_equal(outcome.positions, 5);
  Games games;
  assert_ok(random_positions(outcome.seed, GAMES_ALL, 5, &games, &message));
  assert_string_equal(game_text(games.games[0]), outcome.position.text);
  free_games(games);
  rk_backend_close(pair);
}

TEST(no_nan_infinity_or_stray_move_passes) {
  rk_game *const game = parse("startpos", false);
  const rk_policy_entry good = {1, 2, 12 | 28 << 6};
  const rk_policy_entry bad[] = {{NAN, 2, good.move},
                                 {1, 2.01F, good.move},
                                 {0.999F, 2, good.move},
                                 {1, 2, 12 | 20 << 6},
                                 {1, 2, good.move, 1}};
  const rk_evaluation expected = {.policy = &good, .move_count = 1},
                      endless = {.moves_left = INFINITY};
  const Tolerance tolerance = tolerance_of(RK_PRECISION_FP32);
  Comparison comparison = {0};
  compare_evaluation(game, &expected, &expected, tolerance, &comparison);
  for (size_t i = 0; i < LENGTH(bad); i++)
    compare_evaluation(game, &(rk_evaluation){.policy = &bad[i], .move_count = 1}, &expected,
                       tolerance, &comparison);
  compare_evaluation(game, &endless, &endless, tolerance, &comparison);
  compare_evaluation(game, &(rk_evaluation){0}, &endless, tolerance, &comparison);
  assert_int_equal(comparison.different, LENGTH(bad) + 2);
  assert_contains(comparison.detail.text, "probability of e2e4");
  rk_game_free(game);
}

TEST(features_are_counted_rightly) {
  static const struct {
    const char *fen;
    int features;
  } known[] = {
      {"startpos", 0},
      {"R5k1/5ppp/8/8/8/8/8/4K3 b - -", 1 << FEATURE_CHECK | 1 << FEATURE_MATE},
      {"7k/5Q2/8/8/8/8/8/K7 b - -", 1 << FEATURE_STALEMATE},
      {"4k3/8/3N4/8/8/8/8/K3R3 b - -", 1 << FEATURE_CHECK | 1 << FEATURE_DOUBLE_CHECK},
      {"7k/8/8/K1pP3r/8/8/8/8 w - c6", 1 << FEATURE_ILLEGAL_EN_PASSANT},
      {"7k/P7/8/2pP4/8/8/8/KN5r w - c6",
       1 << FEATURE_EN_PASSANT | 1 << FEATURE_PROMOTION | 1 << FEATURE_PIN},
      {"3r3k/8/8/8/8/8/P6P/R3K2R w KQ -", 1 << FEATURE_CASTLING | 1 << FEATURE_ILLEGAL_CASTLING},
      {"7k/8/8/8/8/8/8/RK6 w A -", 1 << FEATURE_CASTLING | 1 << FEATURE_CHESS960_CASTLING},
      {"6nk/6pp/Q7/3Q4/1Q6/4Q3/2Q5/K4Q2 w - -", 1 << FEATURE_CROWDED},
  };
  for (size_t i = 0; i < LENGTH(known); i++) {
    rk_game *game = parse(known[i].fen, false);
    size_t counts[FEATURE_COUNT] = {0};
    count_features((Games){&game, 1}, counts);
    for (int j = 0; j < FEATURE_COUNT; j++) assert_int_equal(counts[j], known[i].features >> j & 1);
    rk_game_free(game);
  }
}

TEST(each_generator_hits_what_it_aims_at_with_sound_positions) {
  enum { COUNT = 400 };
  static const int aims[][2] = {{GAMES_PINS, FEATURE_PIN},
                                {GAMES_EN_PASSANT, FEATURE_EN_PASSANT},
                                {GAMES_EN_PASSANT, FEATURE_ILLEGAL_EN_PASSANT},
                                {GAMES_CASTLING, FEATURE_CHESS960_CASTLING},
                                {GAMES_CASTLING, FEATURE_ILLEGAL_CASTLING},
                                {GAMES_PROMOTION, FEATURE_PROMOTION},
                                {GAMES_PLACED, FEATURE_CHECK}};
  for (size_t i = 0; i < LENGTH(aims); i++) {
    Games games;
    size_t counts[FEATURE_COUNT] = {0};
    assert_ok(random_positions(i, aims[i][0], COUNT, &games, &message));
    count_features(games, counts);
    assert_true(counts[aims[i][1]] > COUNT / 8);
    for (size_t j = 0; j < COUNT; j++) {
      rk_game_free(parse(game_text(games.games[j]), false));
      assert_string_equal(message.text, "");
    }
    free_games(games);
  }
}

int diff_tests(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_wrong_list_is_shrunk_to_the_pieces_that_matter),
      cmocka_unit_test(each_kind_of_chess_case_catches_a_fault),
      cmocka_unit_test(the_first_layer_that_differs_is_named),
      cmocka_unit_test(fresh_memory_is_poisoned_and_guarded),
      cmocka_unit_test(other_team_counts_and_later_rounds_are_compared),
      cmocka_unit_test(no_nan_infinity_or_stray_move_passes),
      cmocka_unit_test(features_are_counted_rightly),
      cmocka_unit_test(each_generator_hits_what_it_aims_at_with_sound_positions),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

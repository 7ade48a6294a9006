// What each setting of the search does, against known answers, on every backend.
#include <math.h>

#include "offload/search/arithmetic.h"
#include "src/core/network.h"
#include "src/core/random.h"
#include "src/core/sizes.h"
#include "src/search/search.h"
#include "tests/support.h"

static rk_search_state totals;
static rk_analysis analysis;

// With `nodes` 0, the tree is kept from move to move.
static rk_search *open_with(rk_backend *backend, uint32_t nodes, int leaves, const char *settings) {
  rk_search *search;
  const rk_search_options options = {
      .memory = 32 << 20, .trees = 1, .nodes = nodes, .leaves = leaves, .policy_temperature = 1};
  assert_ok(rk_search_open(backend, NULL, &options, &search, &message));
  assert_ok(rk_search_configure(search, settings, &message));
  return search;
}

static void start(rk_search *search, const char *position) {
  rk_game *const game = parse(position, false);
  assert_ok(rk_search_start(search, (const rk_game *const[]){game}, 1, &totals, &message));
  rk_game_free(game);
}

static void run(rk_search *search, const char *position, uint32_t nodes) {
  start(search, position);
  assert_ok(rk_search_run(search, nodes, NULL, NULL, &totals, &message));
  assert_ok(rk_search_results(search, 1, &analysis, &message));
}

static const rk_root_move *find_move(const char *position, const char *name) {
  rk_game *const game = parse(position, false);
  const rk_root_move *found = NULL;
  for (size_t i = 0; i < analysis.move_count; i++) {
    char text[RK_MOVE_TEXT_SIZE];
    rk_move_text(game, analysis.moves[i].move, text);
    if (strcmp(text, name) == 0) found = &analysis.moves[i];
  }
  rk_game_free(game);
  assert_non_null(found);
  return found;
}

// A hash of the root moves' order, visits and values.
static uint64_t result_hash(void) {
  uint64_t hash = 0;
  for (const rk_root_move *m = analysis.moves; m < analysis.moves + analysis.move_count; m++)
    hash = ((hash * 1000003 + m->move) * 1000003 + m->visits) * 1000003 +
           (uint64_t)((m->score.q + 1) * SEARCH_ONE);
  return hash;
}

// Each king is shut in its own three ranks, so there are at most 24 * 24 * 2 positions.
TEST(a_position_is_evaluated_once) {
  enum { POSITIONS = 1152, NODES = 2500 };
  FOR_ALL_BACKENDS (backend) {
    for (int on = 0; on < 2; on++) {
      rk_search *const search = open_with(backend, NODES, 1, on ? "" : "transpositions=0");
      run(search, "k7/8/8/p1p1p1p1/P1P1P1P1/8/8/K7 w - - 0 1", NODES);
      assert_true(totals.greatest_depth < SHARED_CLOCKS);
      assert_int_equal(totals.evaluations <= POSITIONS, on);
      rk_search_close(search);
    }
  }
}

// Each side has one legal move, so the position repeats every four half-moves.
#define SHUT_IN "k1b5/1p1p4/1P1P4/8/8/4p1p1/4P1P1/5B1K w - - 0 1"

TEST(a_twofold_repetition_is_a_draw_only_within_the_tree) {
  FOR_ALL_BACKENDS (backend) {
    rk_search *const search = open_with(backend, 0, 1, "twofold=0 draw-bounds=0");
    run(search, SHUT_IN, 20);
    assert_int_equal(totals.greatest_depth, 8);

    assert_ok(rk_search_configure(search, "twofold=1", &message));
    run(search, SHUT_IN, 20);
    assert_int_equal(totals.greatest_depth, 4);
    assert_true(analysis.score.q != 0 && analysis.score.wdl[1] < 1);

    // The 16 visits of the draw are taken back, as its first occurrence is now before the root.
    start(search, SHUT_IN " moves h1g1");
    assert_int_equal(totals.nodes, 3);
    run(search, SHUT_IN " moves h1g1", 20);
    assert_int_equal(totals.greatest_depth, 4);
    rk_search_close(search);
  }
}

TEST(a_forced_draw_is_proven) {
  FOR_ALL_BACKENDS (backend) {
    rk_search *const search = open_with(backend, 0, 1, "");
    run(search, SHUT_IN, 5);
    assert_true(analysis.score.q == 0 && analysis.score.wdl[1] == 1);
    run(search, SHUT_IN, 20);
    assert_true(totals.mean_depth == 1);

    // The proof rested on a repetition of the old root, and so did the 15 visits that ended on it.
    start(search, SHUT_IN " moves h1g1");
    assert_int_equal(totals.nodes, 3);
    run(search, SHUT_IN " moves h1g1", 3);
    assert_true(analysis.score.q != 0 && analysis.score.wdl[1] < 1);
    rk_search_close(search);
  }
}

// After a move of the king on g1, Black can take the rook and draw. The hash would often have White
// better there.
TEST(a_side_that_can_force_a_draw_does_not_lose) {
  static const char position[] = "7k/8/8/3b4/8/8/R7/6K1 w - - 0 1";
  FOR_ALL_BACKENDS (backend) {
    int bounded[2] = {0};
    for (int on = 0; on < 2; on++) {
      rk_search *const search = open_with(backend, 0, 1, on ? "" : "draw-bounds=0");
      for (uint32_t nodes = 100; nodes <= 1500; nodes += 100) {
        run(search, position, nodes);
        for (size_t i = 0; i < analysis.move_count; i++) {
          const rk_root_move move = analysis.moves[i];
          bounded[on] += (move.move & 63) == 6 && move.visits > 1 && move.score.q == 0;
        }
      }
      rk_search_close(search);
    }
    assert_true(bounded[0] == 0 && bounded[1] > 0);
  }
}

TEST(a_game_past_fifty_moves_can_still_be_lost) {
  static const char *const positions[] = {
      "r5k1/5pp1/7p/8/8/7N/5PPP/7K w - - 110 90",
      "r5k1/5pp1/7p/8/8/7N/5PPP/7K w - - 95 90 moves h3g1 a8b8 g1f3 b8c8 f3d4 c8d8 d4e2 d8e8 e2f4 "
      "e8b8 f4h3 b8b7",
  };
  FOR_ALL_BACKENDS (backend) {
    for (int claim = 0; claim < 2; claim++) {
      rk_search *const search = open_with(backend, 0, 4, claim ? "claim-fifty=1" : "");
      for (size_t i = 0; i < LENGTH(positions); i++) {
        run(search, positions[i], 1000);
        assert_int_equal(analysis.outcome, RK_FIFTY_MOVES);
        assert_int_equal(find_move(positions[i], "h3g5")->score.mate, claim ? 0 : -1);
      }
      rk_search_close(search);
    }
  }
}

static uint64_t hash_with(rk_backend *backend, const rk_net *net, int leaves,
                          const char *settings) {
  rk_search *search;
  const rk_search_options options = {RK_PRECISION_FP32, .trees = 1, .nodes = 150, .leaves = leaves};
  assert_ok(rk_search_open(backend, net, &options, &search, &message));
  assert_ok(rk_search_configure(search, settings, &message));
  run(search, KIWIPETE, 150);
  const uint64_t hash = result_hash();
  rk_search_close(search);
  return hash;
}

TEST(moves_left_count_only_past_the_threshold_and_with_that_head) {
  static const char strong[] = "moves-left-effect=0.25 moves-left-threshold=0";
  const uint64_t without = hash_with(host, NULL, 1, "moves-left-effect=0");
  assert_int_equal(hash_with(host, NULL, 1, "moves-left-effect=0.25"), without);
  assert_int_not_equal(hash_with(host, NULL, 1, strong), without);

  rk_net *net;
  assert_ok(random_net((NetShape){1, 16, 0, 0, 1, POLICY_CONVOLUTION, ACTIVATION_RELU, true}, 1,
                       &net, &message));
  assert_int_equal(hash_with(host, net, 1, strong), hash_with(host, net, 1, "moves-left-effect=0"));
  rk_net_free(net);
}

// With the clock at 99 the king's move ends the game, and the pawn's leads to a longer one. Once
// each has a visit, and with no exploration, the next goes by Q and the moves left alone.
TEST(the_better_side_prefers_the_shorter_game_and_the_worse_the_longer) {
  FOR_ALL_BACKENDS (backend) {
    rk_search *search;
    const rk_search_options options = {.trees = 1, .nodes = 4, .leaves = 2, .exploration = 1e-3F};
    assert_ok(rk_search_open(backend, NULL, &options, &search, &message));
    assert_ok(rk_search_configure(search,
                                  "moves-left-effect=0.25 moves-left-threshold=0 cpuct-growth=0 "
                                  "step-growth=1 virtual-loss=1 fpu-reduction=0",
                                  &message));
    int against_q[2] = {0}; // the visits that went to the shorter game, and to the longer
    for (int i = 0; i < 6 * 6 * 6; i++) {
      const int king = 1 + i % 6, pawn = 1 + i / 6 % 6, own = 1 + i / 36;
      char fen[RK_FEN_SIZE];
      snprintf(fen, sizeof fen, "%dk%d/8/8/8/8/%dP%d/8/%dK%d w - - 99 90", king, 7 - king, pawn,
               7 - pawn, own, 7 - own);
      const rk_move moves[] = {own | (own + 1) << 6, (16 + pawn) | (24 + pawn) << 6};
      start(search, fen);
      assert_ok(rk_search_restrict(search, moves, 2, &totals, &message));
      assert_ok(rk_search_results(search, 0, &analysis, &message));
      const float root_q = analysis.score.q;
      assert_ok(rk_search_step(search, 3, 0, &totals, &message));
      assert_ok(rk_search_results(search, 0, &analysis, &message));
      assert_true(analysis.moves[0].visits == 1 && analysis.moves[1].visits == 1);
      const float pawn_q = analysis.moves[0].score.q + analysis.moves[1].score.q;

      assert_ok(rk_search_step(search, 4, 0, &totals, &message));
      assert_ok(rk_search_results(search, 0, &analysis, &message));
      const bool longer = analysis.moves->move == moves[1];
      if (longer == (pawn_q > 0)) continue;
      assert_int_equal(longer, root_q + pawn_q < 0);
      against_q[longer]++;
    }
    assert_true(against_q[0] > 0 && against_q[1] > 0);
    rk_search_close(search);
  }
}

TEST(steps_that_cannot_grow_search_leaf_by_leaf) {
  FOR_ALL_BACKENDS (backend) {
    const uint64_t leaf_by_leaf = hash_with(backend, NULL, 1, "");
    assert_int_equal(hash_with(backend, NULL, 64, "step-growth=0"), leaf_by_leaf);
    assert_int_not_equal(hash_with(backend, NULL, 64, "step-growth=0.5"), leaf_by_leaf);
  }
}

TEST(a_step_grows_no_subtree_by_more_than_its_share) {
  FOR_ALL_BACKENDS (backend) {
    rk_search *const search =
        open_with(backend, 3000, 256, "step-growth=1 virtual-loss=0 subtree-growth=0.25");
    uint32_t before[1 << 15] = {0};
    bool reached = false;
    start(search, "startpos");
    while (totals.nodes < 600) {
      assert_ok(rk_search_step(search, 600, 0, &totals, &message));
      assert_ok(rk_search_results(search, 0, &analysis, &message));
      for (const rk_root_move *m = analysis.moves; m < analysis.moves + analysis.move_count; m++) {
        const uint32_t most = before[m->move] + before[m->move] / 4 + 1;
        assert_true(m->visits <= most);
        reached |= m->visits == most && most > 10;
        before[m->move] = m->visits;
      }
    }
    assert_true(reached);
    rk_search_close(search);
  }
}

// 64 visits in four phases: 16 moves get 1, then 8 get 2 more, 4 get 4 more, and 2 get 8 more.
TEST(sequential_halving_follows_its_schedule) {
  static const uint32_t expected[20] = {15, 15, 7, 7, 3, 3, 3, 3, 1, 1, 1, 1, 1, 1, 1, 1};
  FOR_ALL_BACKENDS (backend) {
    rk_search *const search = open_with(backend, 65, 4, "gumbel=16 step-growth=0.5");
    run(search, "startpos", 65);
    const rk_root_move *const moves = analysis.moves;
    for (int i = 0; i < 20; i++) assert_int_equal(moves[i].visits, expected[i]);
    for (int i = 0; i < 16; i++) assert_true(moves[i].prior >= moves[16].prior);
    assert_int_equal(moves->line[0], moves->move);

    float policy[20], total = 0;
    improved_policy(search, 0, policy);
    for (int i = 0; i < 20; i++) total += policy[i];
    assert_float_equal(total, 1, 1e-5);
    assert_true(policy[0] >= policy[1]);
    for (int i = 1; i < 16; i++)
      assert_float_equal(logf(policy[i] / policy[0]),
                         logf(moves[i].prior / moves->prior) +
                             (50 + 15) * (moves[i].score.q - moves->score.q) / 2,
                         1e-3);
    rk_search_close(search);
  }
}

// Black can answer most moves with a capture that draws, so some report a Q of 0 and not their
// mean.
TEST(an_unvisited_move_has_the_mixed_value_in_the_improved_policy) {
  enum { NODES = 200 };
  static const char position[] = "7k/8/8/3b4/8/8/R7/6K1 w - - 0 1";
  rk_search *const search = open_with(host, NODES, 1, "gumbel=8");
  int bounded = 0;
  for (int clock = 0; clock < 8; clock++) {
    char fen[sizeof position];
    snprintf(fen, sizeof fen, "%.*s%d 1", (int)sizeof position - 4, position, clock);
    run(search, fen, 1);
    const float network = analysis.score.q;
    run(search, fen, NODES);
    const rk_root_move *const moves = analysis.moves;
    float policy[RK_MAX_MOVES], priors = 0, values = 0;
    uint32_t most = 0;
    for (int i = 0; i < 8; i++) {
      priors += moves[i].prior, values += moves[i].prior * moves[i].score.q;
      most = moves[i].visits > most ? moves[i].visits : most;
      bounded += moves[i].visits > 1 && moves[i].score.q == 0;
    }
    assert_int_equal(moves[8].visits, 0);
    const float mixed = (network + (NODES - 1) * values / priors) / NODES;
    improved_policy(search, 0, policy);
    assert_float_equal(logf(policy[8] / policy[0]),
                       logf(moves[8].prior / moves->prior) +
                           (float)(50 + most) * (mixed - moves->score.q) / 2,
                       1e-3);
  }
  assert_true(bounded > 0);
  rk_search_close(search);
}

// Black threatens mate, which few moves prevent.
TEST(puct_chooses_once_every_candidate_is_proven_to_lose) {
  static const char position[] = "r5k1/5ppp/8/1PPPP3/8/8/5PPP/7K w - - 0 1";
  FOR_ALL_BACKENDS (backend) {
    rk_search *const search = open_with(backend, 200, 1, "gumbel=1");
    run(search, position, 2);
    assert_int_equal(analysis.moves[analysis.move_count - 1].score.mate, -1);
    assert_int_equal(analysis.moves[analysis.move_count - 1].visits, 1);
    run(search, position, 200);
    const uint64_t after_halving = result_hash();
    assert_ok(rk_search_configure(search, "gumbel=0", &message));
    run(search, position, 200);
    assert_int_equal(after_halving, result_hash());
    rk_search_close(search);
  }
}

TEST(sequential_halving_starts_from_a_new_tree) {
  rk_search *const search = open_with(host, 0, 1, "gumbel=16");
  run(search, "startpos", 65);
  start(search, "startpos");
  assert_int_equal(totals.nodes, 1);
  rk_search_close(search);
}

// With one candidate, the move is the argmax of logit and Gumbel noise, which samples the policy.
TEST(gumbel_noise_samples_the_policy) {
  enum { TREES = 4000 };
  static rk_analysis analyses[TREES];
  static uint64_t seeds[TREES];
  static const rk_game *games[TREES];
  static int chosen[1 << 15];
  rk_game *const game = parse("startpos", false);
  for (int i = 0; i < TREES; i++) games[i] = game, seeds[i] = i;
  rk_search *search;
  const rk_search_options options = {.trees = TREES, .nodes = 2, .policy_temperature = 1};
  assert_ok(rk_search_open(host, NULL, &options, &search, &message));
  assert_ok(rk_search_configure(search, "gumbel=1", &message));
  search->halving.seeds = seeds;
  assert_ok(rk_search_start(search, games, TREES, &totals, &message));
  assert_ok(rk_search_run(search, 2, NULL, NULL, &totals, &message));
  assert_ok(rk_search_results(search, 0, analyses, &message));
  for (int i = 0; i < TREES; i++) chosen[analyses[i].moves->move]++;
  for (const rk_root_move *move = analyses->moves; move < analyses->moves + 20; move++)
    assert_float_equal(chosen[move->move], TREES * move->prior, 4 * sqrtf(TREES * move->prior));
  rk_search_close(search);
  rk_game_free(game);
}

TEST(settings_are_read_as_typed_or_refused_whole) {
  const uint64_t clean = hash_with(host, NULL, 8, "virtual-loss=0.5,step-growth=0.25");
  assert_int_equal(hash_with(host, NULL, 8, " virtual-loss = .5 ,\tstep-growth=25e-2,\r\n"), clean);
  assert_int_not_equal(hash_with(host, NULL, 8, NULL), clean);
  static const char *const bad[][2] = {
      {"virtual=1", "\"virtual\" is not a setting"},
      {"virtual-loss=0,5", "\"5\" is not a setting"},
      {"=1", "is not a setting"},
      {"twofold", "twofold=N"},
      {"twofold=", "twofold=N"},
      {"twofold=yes", "from 0 to 1"},
      {"gumbel=1.5", "whole number"},
      {"gumbel=33", "from 0 to 32"},
      {"virtual-loss=nan", "virtual-loss=N"},
      {"step-growth=1/8", "step-growth=N"},
  };
  for (size_t i = 0; i < LENGTH(bad); i++)
    assert_refused(rk_search_configure(NULL, bad[i][0], &message), RK_BAD_INPUT, bad[i][1]);

  rk_search *const search = open_with(host, 0, 1, "");
  run(search, SHUT_IN, 5);
  assert_int_equal(rk_search_configure(search, "twofold=0 x=1", &message), RK_BAD_INPUT);
  start(search, SHUT_IN);
  assert_int_equal(totals.nodes, 5);
  assert_int_equal(search->settings.parameters.twofold, 1);
  rk_search_close(search);
}

TEST(estimated_quotients_are_exact) {
  Random random = {1};
  for (int i = 0; i < 1000000; i++) {
    const uint32_t divisor = (uint32_t)(random_next(&random) >> (32 + i % 32)) | 1 << i % 3;
    const uint64_t quotient = random_next(&random) >> (33 + i / 32 % 31);
    const uint64_t rest = i % 3 == 0   ? 0
                          : i % 3 == 1 ? divisor - 1
                                       : random_next(&random) % divisor;
    const uint64_t dividend = quotient * divisor + rest;
    assert_int_equal(divide(dividend, divisor), quotient);
    assert_int_equal(small_quotient(dividend, divisor, 1 << 17), least(quotient, 1 << 17));
    assert_int_equal(small_quotient(-(int64_t)dividend, divisor, 9), 0);
    assert_true(signed_divide(-(int64_t)dividend, divisor) == -(int64_t)quotient);
    const uint64_t root = (quotient >> 8) + 1;
    assert_true(square_root(root * root) == root && square_root(root * root - 1) == root - 1);
  }
  assert_in_range(divide(INT64_MAX, 1), 1U << 31, (1U << 31) + (1 << 17));
}

// The same tree, ranked both ways.
TEST(the_choice_weighs_visits_by_value) {
  static const char *const positions[] = {"startpos", "startpos moves e2e4", "startpos moves d2d4",
                                          "startpos moves e2e4 e7e5"};
  int changes = 0;
  FOR_ALL_BACKENDS (backend) {
    for (size_t i = 0; i < LENGTH(positions); i++) {
      rk_search *const plain = open_with(backend, 300, 4, "");
      run(plain, positions[i], 300);
      const rk_move most_visited = analysis.moves->move;
      for (size_t j = 1; j < analysis.move_count; j++)
        assert_true(analysis.moves[j - 1].visits >= analysis.moves[j].visits);
      rk_search *const weighted = open_with(backend, 300, 4, "choice-weighting=40");
      run(weighted, positions[i], 300);
      changes += analysis.moves->move != most_visited;
      double last = INFINITY;
      for (const rk_root_move *m = analysis.moves; m < analysis.moves + analysis.move_count; m++) {
        const double key = log2(m->visits) + 40 * m->score.q;
        assert_true(key <= last + 0.087); // the most by which the interpolated logarithm is too low
        last = key;
      }
      rk_search_close(plain);
      rk_search_close(weighted);
    }
  }
  assert_true(changes > 0);
}

int search_setting_tests(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_position_is_evaluated_once),
      cmocka_unit_test(a_twofold_repetition_is_a_draw_only_within_the_tree),
      cmocka_unit_test(a_forced_draw_is_proven),
      cmocka_unit_test(a_side_that_can_force_a_draw_does_not_lose),
      cmocka_unit_test(a_game_past_fifty_moves_can_still_be_lost),
      cmocka_unit_test(moves_left_count_only_past_the_threshold_and_with_that_head),
      cmocka_unit_test(the_better_side_prefers_the_shorter_game_and_the_worse_the_longer),
      cmocka_unit_test(steps_that_cannot_grow_search_leaf_by_leaf),
      cmocka_unit_test(a_step_grows_no_subtree_by_more_than_its_share),
      cmocka_unit_test(sequential_halving_follows_its_schedule),
      cmocka_unit_test(an_unvisited_move_has_the_mixed_value_in_the_improved_policy),
      cmocka_unit_test(puct_chooses_once_every_candidate_is_proven_to_lose),
      cmocka_unit_test(sequential_halving_starts_from_a_new_tree),
      cmocka_unit_test(gumbel_noise_samples_the_policy),
      cmocka_unit_test(estimated_quotients_are_exact),
      cmocka_unit_test(the_choice_weighs_visits_by_value),
      cmocka_unit_test(settings_are_read_as_typed_or_refused_whole),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// The differential run passes on sound backends, and fails on one with planted faults.
#include <math.h>

#include "cpu_ref/ref.h"
#include "src/diff/diff.h"
#include "tests/support.h"

typedef struct {
  int cases, failed;
} Tally;

static void tally(void *context, const char *name, const Comparison *comparison) {
  (void)name;
  ((Tally *)context)->cases += comparison->compared > 0;
  ((Tally *)context)->failed += comparison->different > 0;
}

static void insist(void *context, const char *name, const Comparison *comparison) {
  tally(context, name, comparison);
  assert_agree(comparison, comparison->compared);
}

TEST(the_backends_agree) {
  FOR_KERNEL_BACKENDS (backend) {
    Tally result = {0};
    assert_ok(run_diff(backend, ref, &(DiffOptions){2, 150, NULL, insist, &result}, &message));
    assert_true(result.cases >= 12);
  }
}

static rk_status lose_a_move(rk_backend *backend, const rk_game *const *games, size_t count,
                             rk_move_list *lists, rk_message *text) {
  const rk_status status = ref->operations->legal_moves(backend, games, count, lists, text);
  lists[count - 1].count--;
  return status;
}

static rk_status miscount(rk_backend *backend, const rk_game *const *games, size_t count,
                          const rk_perft_options *options, int columns, rk_count *counts,
                          rk_message *text) {
  const rk_status status = ref_perft(backend, games, count, options, columns, counts, text);
  counts[count * columns - 1].high++;
  return status;
}

static rk_status overcount(rk_backend *backend, const rk_game *game,
                           const rk_perft_options *options, uint64_t *positions, rk_message *text) {
  const rk_status status = ref_unique(backend, game, options, positions, text);
  positions[options->depth]++;
  return status;
}

static rk_status misjudge(rk_evaluator *evaluator, const rk_game *const *games, size_t count,
                          rk_evaluation *evaluations, rk_message *text) {
  const rk_status status = ref->operations->evaluate(evaluator, games, count, evaluations, text);
  evaluations[count - 1].q += 0.02F;
  return status;
}

TEST(every_case_catches_a_planted_fault) {
  Operations operations = *ref->operations;
  operations.legal_moves = lose_a_move;
  operations.perft = miscount;
  operations.unique = overcount;
  operations.evaluate = misjudge;
  RefBackend faulty = {{&operations, "faulty"}, 1};
  Tally result = {0};
  assert_ok(run_diff(host, &faulty.base, &(DiffOptions){1, 4, NULL, tally, &result}, &message));
  assert_true(result.cases >= 12);
  assert_int_equal(result.failed, result.cases);
  free(faulty.base.moves);
}

TEST(no_nan_or_stray_move_passes) {
  rk_game *const game = parse("startpos", false);
  const rk_policy_entry good = {1, 2, 12 | 28 << 6};
  const rk_policy_entry bad[] = {
      {NAN, 2, good.move}, {1, 2.01F, good.move}, {0.999F, 2, good.move}, {1, 2, 12 | 20 << 6}};
  const rk_evaluation expected = {.policy = &good, .move_count = 1};
  Comparison comparison = {0};
  compare_evaluation(game, &expected, &expected, tolerance_of(RK_PRECISION_FP32), &comparison);
  for (size_t i = 0; i < LENGTH(bad); i++)
    compare_evaluation(game, &(rk_evaluation){.policy = &bad[i], .move_count = 1}, &expected,
                       tolerance_of(RK_PRECISION_FP32), &comparison);
  assert_int_equal(comparison.different, LENGTH(bad));
  assert_contains(comparison.detail.text, "probability of e2e4");
  rk_game_free(game);
}

int compare_tests(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_backends_agree),
                                     cmocka_unit_test(every_case_catches_a_planted_fault),
                                     cmocka_unit_test(no_nan_or_stray_move_passes)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

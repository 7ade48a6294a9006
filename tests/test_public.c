// What the public headers promise beyond the command's use of them.
#include <pthread.h>
#include <rookery/bench.h>
#include <rookery/play.h>
#include <rookery/reader.h>
#include <rookery/runs.h>
#include <rookery/suite.h>

#include "src/diff/cases.h"
#include "tests/support.h"

#define SCRATCH(suffix, text) scratch_file(suffix, text, sizeof(text) - 1)

static rk_case_result result;

static size_t case_number(const char *name) { return (size_t)(find_case(name) - cases); }

static bool stop_midway(double done, void *calls) {
  ++*(int *)calls;
  return done == 0;
}

TEST(a_reader_fills_a_batch_again_and_again) {
  const rk_input_options options = {.tags = {"White", "Black"}, .tag_count = 2};
  rk_reader *reader;
  rk_batch *batch;
  rk_records found;
  assert_ok(rk_reader_open(SCRATCH(".pgn", "[White \"\xe9\"]\n1. e4 e5 *\n1. e5 *\n[Event \"\"]"),
                           &options, &reader, &message));
  assert_int_equal(rk_reader_describe(reader)->options.format, RK_INPUT_PGN);
  assert_refused(rk_batch_open(0, &batch, &message), RK_BAD_INPUT, "room");
  assert_ok(rk_batch_open(2, &batch, &message));

  assert_ok(rk_reader_read(reader, batch, &message));
  assert_ok(rk_batch_parse(batch, &found, &message));
  assert_int_equal(found.game_count, 2);
  assert_string_equal(found.records[1].tags[0], "é");
  assert_null(found.records[1].tags[1]);
  assert_int_equal(found.records[1].played, 52 | 36 << 6);

  assert_ok(rk_reader_read(reader, batch, &message));
  assert_ok(rk_batch_parse(batch, &found, &message));
  assert_true(found.count == 2 && found.game_count == 1 && !found.records[1].game);
  assert_int_equal(rk_game_length(found.games[0]), 2);
  assert_contains(found.records[1].note, "illegal");
  assert_null(found.records[1].tags[0]);
  assert_false(rk_reader_ended(reader));

  for (int left = 1; left >= 0; left--) {
    assert_ok(rk_reader_read(reader, batch, &message));
    assert_ok(rk_batch_parse(batch, &found, &message));
    assert_true(rk_reader_ended(reader) && found.count == (size_t)left);
  }
  rk_reader_close(reader);
  rk_batch_close(batch);
}

TEST(a_suite_needs_no_callbacks) {
  rk_suite_totals totals = {0};
  assert_ok(rk_suite_check(host, SCRATCH(".epd", "startpos ;D1 20 ;D2 401\nbad\n"),
                           &(rk_suite_options){0}, &totals, &message));
  assert_true(totals.checked == 2 && totals.mismatched == 1 && totals.bad_lines == 1);
}

TEST(a_case_can_be_cancelled) {
  int calls = 0;
  const rk_diff_options options = {1, 1000000000, .progress = stop_midway, .context = &calls};
  assert_refused(rk_diff_run(case_number("make-move"), host, ref, &options, &result, &message),
                 RK_CANCELLED, "interrupted");
  assert_int_equal(calls, 2);
  assert_int_equal(result.compared, find_case("make-move")->batch);
}

TEST(a_case_that_cannot_run_is_refused) {
  const rk_diff_options some = {1, 10};
  const size_t moves = case_number("moves");
  assert_null(rk_case_describe(rk_case_count()).name);
  assert_refused(rk_diff_run(rk_case_count(), host, ref, &some, &result, &message), RK_BAD_INPUT,
                 "no case");
  assert_refused(rk_diff_run(case_number("scan"), ref, host, &some, &result, &message),
                 RK_BAD_INPUT, "primitive");
  assert_refused(rk_diff_run(moves, host, ref, &(rk_diff_options){0}, &result, &message),
                 RK_BAD_INPUT, "nothing");
  assert_refused(
      rk_diff_run(moves, host, ref, &(rk_diff_options){1, 10, .kinds = 256}, &result, &message),
      RK_BAD_INPUT, "kinds");
}

TEST(recorded_cases_can_be_replayed_in_any_order) {
  const size_t tests[] = {case_number("moves"), case_number("perft-2")};
  const char *const path = SCRATCH(".jsonl", "");
  FILE *const record = fopen(path, "w"), *const recorded = tmpfile();
  if (!record || !recorded) abort();
  assert_ok(rk_recording_begin(record, "host", "some CPU", &message));
  size_t compared[2];
  for (int i = 0; i < 2; i++) {
    assert_ok(rk_diff_run(tests[i], host, ref, &(rk_diff_options){1, 20, .record = record}, &result,
                          &message));
    compared[i] = result.compared;
  }
  assert_ok(rk_recording_end(record, &message));
  fclose(record);

  rk_origin origin;
  const rk_diff_options replay = {.recorded = recorded};
  assert_ok(rk_recording_load(path, recorded, &origin, &message));
  assert_string_equal(origin.hardware.text, "some CPU");
  assert_string_equal(origin.flags.text, rk_build_describe().flags);
  for (int i = 1; i >= 0; i--) {
    assert_ok(rk_diff_run(tests[i], host, ref, &replay, &result, &message));
    assert_true(!result.finding && result.compared == compared[i] && compared[i] > 0);
  }
  assert_refused(rk_diff_run(case_number("perft-3"), host, ref, &replay, &result, &message),
                 RK_BAD_INPUT, "not among");
  fclose(recorded);
}

static bool stop_at_once(const rk_bench_row *row, void *rows) {
  *(int *)rows += row->status == RK_ROW_OK;
  return false;
}

TEST(the_benchmark_can_be_cancelled_and_refuses_what_it_cannot_run) {
  int rows = 0;
  const rk_bench_options options = {true, .on_row = stop_at_once, .context = &rows};
  const size_t count = rk_problem_count();
  assert_refused(rk_bench_run(host, 0, &options, &message), RK_CANCELLED, "interrupted");
  assert_int_equal(rows, 1);
  assert_null(rk_problem_describe(count).name);
  assert_refused(rk_bench_run(host, count, &options, &message), RK_BAD_INPUT, "no problem");
  assert_refused(rk_bench_run(ref, 0, &options, &message), RK_BAD_INPUT, "reference");
  assert_refused(rk_bench_run(host, count - 1, &(rk_bench_options){.sweep = true}, &message),
                 RK_BAD_INPUT, "probe");
}

TEST(null_options_are_the_defaults_for_counting) {
  rk_game *const own = parse("startpos", false);
  const rk_game *const game = own;
  rk_backend *backend;
  assert_ok(rk_backend_open(NULL, &backend, &message));
  rk_count nodes, stats[RK_STAT_COUNT];
  uint64_t positions;
  assert_ok(rk_perft(backend, &game, 1, NULL, &nodes, &message));
  assert_ok(rk_perft_stats(backend, &game, 1, NULL, stats, &message));
  assert_ok(rk_unique(backend, game, NULL, &positions, &message));
  assert_true(nodes.low == 1 && stats[RK_STAT_NODES].low == 1 && positions == 1);
  rk_backend_close(backend);

  rk_suite_totals totals = {0};
  assert_ok(rk_suite_check(host, SCRATCH(".epd", "startpos ;D2 400\n"), NULL, &totals, &message));
  assert_true(totals.checked == 1 && totals.mismatched == 0);

  static rk_run_result counts;
  rk_run *run;
  rk_task *task;
  assert_ok(rk_task_new(host, &task, &message));
  for (int deep = 0; deep < 2; deep++) {
    assert_ok(rk_run_open(host, game, deep ? &(rk_run_options){{3}} : NULL, &run, &message));
    while (rk_run_take(run, task)) {
      assert_ok(rk_task_count(task, host, NULL, &message));
      assert_ok(rk_run_give(run, task, &message));
    }
    assert_ok(rk_run_finish(run, &counts, &message));
    assert_int_equal(counts.totals[RK_STAT_NODES].low, deep ? 8902 : 1);
    rk_run_close(run);
  }
  rk_task_free(task);
  rk_game_free(own);
}

TEST(null_options_are_the_defaults_for_networks_and_files) {
  rk_game *const own = parse("startpos", false);
  const rk_game *const game = own;
  rk_net *net;
  rk_evaluator *evaluator;
  rk_evaluation evaluation;
  assert_ok(rk_net_load("tests/data/tiny-se-conv.pb.gz", &net, &message));
  assert_ok(rk_evaluator_open(host, net, NULL, &evaluator, &message));
  assert_ok(rk_evaluate(evaluator, &game, 1, &evaluation, &message));
  assert_true(evaluation.move_count == 20 && !evaluation.embedding);
  assert_int_equal(rk_evaluator_precision(evaluator), RK_PRECISION_FP32);
  rk_evaluator_close(evaluator);

  rk_search *search;
  rk_search_state reached;
  assert_ok(rk_search_open(host, net, NULL, &search, &message));
  assert_ok(rk_search_start(search, &game, 1, &reached, &message));
  assert_ok(rk_search_run(search, 5, NULL, NULL, &reached, &message));
  assert_int_equal(reached.nodes, 5);
  rk_search_close(search);
  rk_net_free(net);
  rk_game_free(own);

  rk_reader *reader;
  assert_ok(rk_reader_open(SCRATCH(".pgn", "1. e4 *\n"), NULL, &reader, &message));
  assert_int_equal(rk_reader_describe(reader)->options.format, RK_INPUT_PGN);
  rk_reader_close(reader);

  size_t launch = 0;
  while (!strstr(rk_problem_describe(launch).name, "launch")) launch++;
  assert_ok(rk_bench_run(host, launch, NULL, &message));
}

TEST(null_options_are_refused_where_an_option_has_no_default) {
  rk_selfplay *selfplay;
  rk_engine *engine;
  assert_refused(rk_selfplay_open(&host, 1, NULL, NULL, &selfplay, &message), RK_BAD_INPUT, "node");
  assert_refused(rk_engine_open(NULL, &engine, &message), RK_BAD_INPUT, "`command`");
  assert_true(!selfplay && !engine);
  assert_refused(rk_diff_run(case_number("moves"), host, ref, NULL, &result, &message),
                 RK_BAD_INPUT, "positions or seconds");
}

static void assert_enums_refused(rk_backend *backend, const rk_net *net, rk_search_options options,
                                 const char *type) {
  rk_evaluator *evaluator;
  rk_search *search;
  rk_selfplay *selfplay;
  options.nodes = 1;
  assert_refused(rk_evaluator_open(backend, net,
                                   &(rk_eval_options){options.precision, options.history},
                                   &evaluator, &message),
                 RK_BAD_INPUT, type);
  assert_refused(rk_search_open(backend, net, &options, &search, &message), RK_BAD_INPUT, type);
  assert_refused(
      rk_selfplay_open(&backend, 1, net, &(rk_selfplay_options){options}, &selfplay, &message),
      RK_BAD_INPUT, type);
  assert_true(!evaluator && !search && !selfplay);
}

TEST(an_enum_out_of_range_is_refused) {
  rk_net *net;
  assert_ok(rk_net_load("tests/data/tiny-se-conv.pb.gz", &net, &message));
  for (int below = 0; below < 2; below++) {
    FOR_ALL_BACKENDS (backend) {
      assert_enums_refused(backend, net,
                           (rk_search_options){.precision = below ? -1 : RK_PRECISION_INT8 + 1},
                           "rk_precision");
      assert_enums_refused(backend, net,
                           (rk_search_options){.history = below ? -1 : RK_HISTORY_ALWAYS + 1},
                           "rk_history");
    }
    rk_backend *opened;
    rk_reader *reader;
    assert_refused(
        rk_backend_open(&(rk_backend_options){below ? -1 : RK_BACKEND_REF + 1}, &opened, &message),
        RK_BAD_INPUT, "kind of backend");
    assert_refused(rk_reader_open(SCRATCH(".epd", "startpos\n"),
                                  &(rk_input_options){below ? -1 : RK_INPUT_CSV + 1}, &reader,
                                  &message),
                   RK_BAD_INPUT, "rk_input_format");
    assert_string_equal(rk_outcome_name(below ? -1 : RK_INSUFFICIENT_MATERIAL + 1), "");
    assert_string_equal(rk_stat_name(below ? -1 : RK_STAT_COUNT), "");
  }
  rk_net_free(net);
}

TEST(a_message_names_an_option_as_c_spells_it) {
  rk_reader *reader;
  assert_refused(rk_reader_open(SCRATCH(".csv", "a,b\n"), NULL, &reader, &message), RK_BAD_INPUT,
                 "(`fen_column`)");
  assert_refused(rk_reader_open(SCRATCH(".epd", ""),
                                &(rk_input_options){.tags = {"White"}, .tag_count = 1}, &reader,
                                &message),
                 RK_BAD_INPUT, "`RK_INPUT_PGN`");
}

typedef struct {
  const rk_game *game;
  const rk_net *net;
  rk_backend_kind kind;
  rk_status status;
  rk_count nodes;
  rk_evaluation values;
} ThreadJob;

static void *run_job(void *context) {
  ThreadJob *const e = context;
  rk_backend *backend;
  rk_evaluator *evaluator = NULL;
  rk_message own;
  e->status = rk_backend_open(&(rk_backend_options){e->kind}, &backend, &own);
  if (e->status == RK_OK)
    e->status = rk_perft(backend, &e->game, 1, &(rk_perft_options){3}, &e->nodes, &own);
  if (e->status == RK_OK)
    e->status =
        rk_evaluator_open(backend, e->net, &(rk_eval_options){RK_PRECISION_FP32}, &evaluator, &own);
  if (e->status == RK_OK) e->status = rk_evaluate(evaluator, &e->game, 1, &e->values, &own);
  rk_evaluator_close(evaluator);
  rk_backend_close(backend);
  return NULL;
}

TEST(threads_with_their_own_backends_share_a_game_and_a_network) {
  enum { THREADS = 6 };
  const rk_backend_kind kinds[] = {RK_BACKEND_REF, RK_BACKEND_HOST,
                                   device ? RK_BACKEND_DEVICE : RK_BACKEND_HOST};
  rk_game *const game = parse(KIWIPETE, false);
  rk_net *net;
  assert_ok(rk_net_load("tests/data/tiny-se-conv.pb.gz", &net, &message));
  ThreadJob jobs[THREADS];
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) {
    jobs[i] = (ThreadJob){game, net, kinds[i % LENGTH(kinds)]};
    assert_int_equal(pthread_create(&threads[i], NULL, run_job, &jobs[i]), 0);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < THREADS; i++) {
    assert_true(jobs[i].status == RK_OK && jobs[i].nodes.low == 97862);
    assert_float_equal(jobs[i].values.q, jobs[0].values.q, tolerance_of(RK_PRECISION_FP32).share);
  }
  rk_net_free(net);
  rk_game_free(game);
}

int public_tests(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_reader_fills_a_batch_again_and_again),
      cmocka_unit_test(a_suite_needs_no_callbacks),
      cmocka_unit_test(a_case_can_be_cancelled),
      cmocka_unit_test(a_case_that_cannot_run_is_refused),
      cmocka_unit_test(recorded_cases_can_be_replayed_in_any_order),
      cmocka_unit_test(the_benchmark_can_be_cancelled_and_refuses_what_it_cannot_run),
      cmocka_unit_test(null_options_are_the_defaults_for_counting),
      cmocka_unit_test(null_options_are_the_defaults_for_networks_and_files),
      cmocka_unit_test(null_options_are_refused_where_an_option_has_no_default),
      cmocka_unit_test(an_enum_out_of_range_is_refused),
      cmocka_unit_test(a_message_names_an_option_as_c_spells_it),
      cmocka_unit_test(threads_with_their_own_backends_share_a_game_and_a_network),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// One search, from `go` to `bestmove`.
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "src/cli/common/syzygy.h"
#include "src/cli/uci/engine.h"
#include "src/cli/uci/go_limits.h"
#include "src/cli/uci/info.h"
#include "src/cli/uci/io.h"
#include "src/cli/uci/move_stats.h"
#include "src/cli/uci/settings.h"
#include "src/cli/uci/temperature.h"
#include "src/cli/uci/time_manager.h"

// In seconds. On a GPU the depth rises at nearly every step at first, and a report costs a part of
// a step, so a search whose limit is time leaves `depth_interval` between its reports.
static const double poll_interval = 0.002, report_interval = 1, depth_interval = 0.01;

// The longest step, which `stop` must wait for. Cutting a batch short changes the tree, so a search
// that has a set size gets more, and can be repeated exactly.
static const double brief_step = 0.1, long_step = 0.5;

// The share of the time that a tree took to grow which moving it to a new root may take.
static const double copy_share = 0.05;

// The part of its time that a move gets when the tables know its result: all that the search can
// add is a mate.
static const double table_share = 0.2;

// The variations point into the search, and are valid until its next call.
typedef struct {
  rk_analysis analysis;
  rk_root_move moves[RK_MAX_MOVES]; // the analysis's, in the order in which they are reported
  SearchStats stats;
} Report;

typedef struct {
  Engine *engine;
  const Limits *limits;
  bool pondering, stopped;
  bool mate_found; // that ends the search

  double start;       // of the search itself, after any loading
  double clock_start; // at `go`, or at `ponderhit`
  double deadline, next_poll, next_fetch, next_report, next_depth;
  TimeManager time;
  int depth; // the last that was reported

  uint64_t kept, earlier_evaluations;
  rk_search_state state;
  SyzygyRoot tables;
  RawValues values; // for VerboseMoveStats
  Report report;    // the last that was sent
  BestMove best;
} SearchRun;

static uint32_t new_nodes(const SearchRun *run) { return (uint32_t)(run->state.nodes - run->kept); }

static bool delays_best_move(const SearchRun *run) {
  return !run->stopped && (run->pondering || run->limits->infinite);
}

static bool saves_time(const SearchRun *run) {
  return !run->pondering && isfinite(run->limits->time_left);
}

static void poll_input(SearchRun *run, bool wait) {
  const UciCommand command = poll_interruption(run->engine->input, wait);
  if (command == CMD_PONDERHIT && run->pondering) {
    run->pondering = false;
    run->next_fetch = run->clock_start = seconds_now();
    run->deadline = run->clock_start + run->time.share;
  }
  // A search with a limit runs to it, even when the next `go` or the end of a script is waiting.
  const bool abandoned = command == CMD_GO && (run->pondering || run->limits->endless);
  run->stopped |= command == CMD_STOP || command == CMD_QUIT || abandoned || ferror(stdout);
}

static void review_deadline(SearchRun *run, const rk_analysis *analysis, double now) {
  const int mate = analysis->score.mate, sought = run->limits->mate;
  run->mate_found = mate > 0 && (mate <= sought || (sought == 0 && saves_time(run)));
  run->next_fetch = now + fmax(run->time.share / 10, 0.002);
  if (!saves_time(run)) return;
  const double speed = new_nodes(run) / (now - run->start);
  run->deadline =
      run->clock_start + planned_time(&run->time, analysis, now - run->clock_start, speed);
}

static void send_totals(const SearchRun *run, const rk_analysis *analysis, double seconds) {
  if (analysis->full) send_info("the tree is full: raise Hash for a longer search");
  send_info("evaluations %" PRIu64 " seconds %.6f kept %" PRIu64,
            run->state.evaluations - run->earlier_evaluations, seconds, run->kept);
}

static rk_status policy_shares(const Engine *engine, const rk_root_move *moves, size_t count,
                               float *shares, rk_message *message) {
  rk_evaluation root;
  const rk_status status =
      rk_evaluate(engine->evaluator, (const rk_game *[]){engine->game}, 1, &root, message);
  for (size_t i = 0; status == RK_OK && i < count; i++)
    for (const rk_policy_entry *entry = root.policy; entry < root.policy + root.move_count; entry++)
      if (entry->move == moves[i].move) shares[i] = fmaxf(entry->probability, FLT_MIN);
  return status;
}

// Samples one of the first `count` moves, by their visits or else by the policy, and puts it first.
static rk_status apply_temperature(Engine *engine, rk_root_move *moves, size_t count,
                                   rk_message *message) {
  count = playable_moves(moves, count);
  if (count < 2) return RK_OK;
  float shares[RK_MAX_MOVES], total = 0;
  for (size_t i = 0; i < count; i++) total += shares[i] = (float)moves[i].visits;
  const rk_status status = total > 0 ? RK_OK : policy_shares(engine, moves, count, shares, message);
  if (status != RK_OK) return status;
  const size_t index = sample_move(shares, count, engine->settings.temperature, &engine->random);
  const rk_root_move chosen = moves[index];
  memmove(moves + 1, moves, index * sizeof *moves);
  moves[0] = chosen;
  return RK_OK;
}

static bool samples_move(const SearchRun *run) {
  return run->engine->settings.temperature > 0 && !run->limits->infinite;
}

static void send_variations(SearchRun *run) {
  const Engine *const engine = run->engine;
  send_pvs(engine->game, &engine->settings, &run->report.analysis, run->report.stats, &run->best);
}

static rk_status send_report(SearchRun *run, rk_analysis analysis, bool last, double now,
                             rk_message *message) {
  Engine *const engine = run->engine;
  rk_root_move *const moves = run->report.moves;
  for (size_t i = 0; i < analysis.move_count; i++) moves[i] = analysis.moves[i];
  const size_t equals = rank_by_syzygy(&run->tables, moves, analysis.move_count);
  analysis.moves = moves;
  if (analysis.move_count > 0) analysis.score = moves->score;

  const SearchStats stats = {new_nodes(run), run->state.greatest_depth, now - run->start,
                             run->state.fullness, run->tables.count};
  if (engine->settings.value[SET_VERBOSE]) send_move_stats(engine->game, &analysis, &run->values);
  if (last && analysis.move_count > 0) send_totals(run, &analysis, stats.seconds);
  const rk_status status =
      last && samples_move(run) ? apply_temperature(engine, moves, equals, message) : RK_OK;
  run->report.analysis = analysis;
  run->report.stats = stats;
  send_variations(run);
  run->depth = depth_of(stats.nodes);
  run->next_report = now + report_interval;
  run->next_depth = now + depth_interval;
  return status;
}

// This costs a launch and copies, so it follows few of the steps.
static rk_status fetch_results(SearchRun *run, bool report, bool last, rk_message *message) {
  const Engine *const engine = run->engine;
  const bool reorders = run->tables.count > 0 || (last && samples_move(run));
  const int lines = !report ? 1 : reorders ? RK_MAX_MOVES : engine->settings.value[SET_MULTIPV];
  rk_analysis analysis;
  const rk_status status = rk_search_results(engine->search, lines, &analysis, message);
  if (status != RK_OK) return status;
  const double now = seconds_now();
  review_deadline(run, &analysis, now);
  return report ? send_report(run, analysis, last, now, message) : RK_OK;
}

// They cost an evaluation for each move, which must not take over a short search.
static bool has_time_for_values(const SearchRun *run) {
  enum { USUAL_MOVES = 40 };
  return run->pondering || isinf(run->limits->seconds) ||
         USUAL_MOVES * run->engine->step_cost.leaf < run->limits->seconds / 10;
}

static rk_status begin(SearchRun *run, rk_message *message) {
  Engine *const engine = run->engine;
  const Limits *const limits = run->limits;
  const double spare = run->pondering ? INFINITY : fmin(limits->time_left / 2, 2 * limits->seconds);
  // A tree that was kept would take the search past the cap of `Nodes`.
  const bool capped = limits->nodes == 1 || engine->settings.value[SET_NODES] > 0;
  if (capped || engine->tree_seconds * copy_share > spare) clear_tree(engine);

  report_setup(engine);
  rk_status status = probe_syzygy(engine->game, &run->tables, message);
  run->values.root = NAN;
  if (status == RK_OK && engine->settings.value[SET_VERBOSE] && has_time_for_values(run))
    status = evaluate_moves(engine->evaluator, engine->game, &run->values, message);
  if (status != RK_OK) return status;
  const double scale = run->tables.count > 0 && isfinite(limits->time_left) ? table_share : 1;
  run->time = (TimeManager){scale * limits->seconds, scale * limits->most_seconds};
  run->start = seconds_now();
  run->next_report = run->start + report_interval;
  // Without a clock, loading is not charged to the move.
  if (!run->pondering)
    run->deadline = (saves_time(run) ? run->clock_start : run->start) + run->time.share;
  run->earlier_evaluations = engine->evaluations;
  status =
      rk_search_start(engine->search, (const rk_game *[]){engine->game}, 1, &run->state, message);
  if (status == RK_OK && limits->move_count > 0)
    status =
        rk_search_restrict(engine->search, limits->moves, limits->move_count, &run->state, message);
  if (status == RK_OK && limits->nodes == 1) // which puts the moves in the policy's order
    status = rk_search_step(engine->search, 1, 0, &run->state, message);
  if (status != RK_OK) return status;
  run->kept = run->state.nodes > 0 ? run->state.nodes - 1 : 0;
  engine->evaluations = run->state.evaluations;
  engine->tree_seconds *= (double)run->kept / (double)(engine->tree_nodes + 1);
  return RK_OK;
}

static rk_status run_steps(SearchRun *run, rk_message *message) {
  Engine *const engine = run->engine;
  const Limits *const limits = run->limits;
  const uint32_t goal = (uint32_t)fmin((double)run->kept + limits->nodes, RK_MAX_NODES);
  const bool sized = !limits->ponder && !limits->endless && !isfinite(limits->seconds);
  const double longest = fmax(sized ? long_step : brief_step, 3 * engine->step_cost.least);

  rk_status status = RK_OK;
  while (status == RK_OK && run->state.growing > 0 && run->state.nodes < goal) {
    const double now = seconds_now();
    if (now >= run->next_poll) {
      poll_input(run, false);
      run->next_poll = now + poll_interval;
    }
    if (run->stopped) break;

    // Under a clock, the results are seen once more before the deadline, which they may put off.
    const bool due = run->deadline - now <= engine->step_cost.least;
    const bool review = saves_time(run) && new_nodes(run) > 1 && (due || now >= run->next_fetch);
    const bool deeper = depth_of(new_nodes(run)) > run->depth && (sized || now >= run->next_depth);
    const bool report = !due && (deeper || now >= run->next_report);
    if (report || review) status = fetch_results(run, report, false, message);
    const double left = run->deadline - seconds_now();
    if (status != RK_OK || run->mate_found || left <= engine->step_cost.least) break;
    status = timed_step(engine, goal, fmin(longest, left / 2), &run->state, message);
  }
  engine->tree_nodes = run->state.nodes;
  engine->tree_seconds += seconds_now() - run->start;
  return status;
}

static rk_status search(SearchRun *run, rk_message *message) {
  rk_status status = load_search(run->engine, message);
  if (status == RK_OK) status = begin(run, message);
  if (status == RK_OK) status = run_steps(run, message);
  return status == RK_OK ? fetch_results(run, true, true, message) : status;
}

void go_search(Engine *engine, const Limits *limits, double start) {
  SearchRun run = {engine,    limits, limits->ponder, .clock_start = start, .deadline = INFINITY,
                   .depth = 1};
  rk_message message;
  const rk_status status = engine->game ? search(&run, &message) : RK_OK;
  end_go(engine, status);
  if (status != RK_OK) {
    send_info("error: %s", message.text);
    unload(engine, SET_HASH);
  }
  const bool ended_pondering = run.pondering;
  while (delays_best_move(&run)) poll_input(&run, true);
  // Some programs, such as python-chess, discard what comes before `ponderhit`, and would be left
  // with a move but no score.
  if (ended_pondering && !run.pondering && status == RK_OK && run.best.scored)
    send_variations(&run);
  send_best_move(&run.best);
}

#include "src/cli/uci/engine.h"

#include <math.h>
#include <sys/random.h>
#include <time.h>

#include "src/cli/common/search_options.h"
#include "src/cli/common/syzygy.h"
#include "src/core/limits.h"
#include "src/core/message.h"

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

rk_status load_backend(Engine *engine, rk_message *message) {
  if (engine->backend) return RK_OK;
  const int *const value = engine->settings.value;
  const rk_backend_options options = {value[SET_BACKEND], engine->device, value[SET_THREADS]};
  const rk_status status = rk_backend_open(&options, &engine->backend, message);
  if (status == RK_OK) engine->gpu_warning = *message;
  return status;
}

void load_syzygy(Engine *engine) {
  rk_message fault, *const report = &engine->syzygy_report;
  const rk_status status = open_syzygy(engine->settings.syzygy, false, &fault);
  const int pieces = syzygy_pieces();
  if (pieces > 0)
    set_message(report, "Syzygy tables of up to %d pieces", pieces);
  else
    set_message(report, "playing with no Syzygy tables");
  if (status != RK_OK) set_message(report, "warning: SyzygyPath: %s; %s", fault.text, report->text);
  if (!engine->settings.syzygy[0]) report->text[0] = '\0';
}

void seed_random(Engine *engine) {
  const int seed = engine->settings.value[SET_SEED];
  engine->random = (Random){(uint64_t)seed};
  if (seed == RANDOM_SEED) (void)!getrandom(&engine->random, sizeof engine->random, 0);
}

void report_setup(Engine *engine) {
  if (engine->syzygy_report.text[0]) send_info("%s", engine->syzygy_report.text);
  engine->syzygy_report.text[0] = '\0';
  if (engine->tables_report.text[0]) send_info("%s", engine->tables_report.text);
  engine->tables_report.text[0] = '\0';
  if (engine->setup_reported) return;
  engine->setup_reported = true;
  if (engine->gpu_warning.text[0]) send_info("not using the GPU: %s", engine->gpu_warning.text);
  send_info("backend %s (%s)", rk_backend_name(engine->backend),
            rk_backend_description(engine->backend));
  send_info("network %s", engine->settings.weights[0] ? engine->settings.weights : "built in");
}

rk_status timed_step(Engine *engine, uint32_t nodes, double seconds, rk_search_state *state,
                     rk_message *message) {
  const int leaves = (int)fmax(fmin(seconds / engine->step_cost.leaf, RK_MAX_LEAVES), 1);
  const double start = seconds_now();
  const rk_status status = rk_search_step(engine->search, nodes, leaves, state, message);
  if (status != RK_OK || state->evaluations == engine->evaluations) return status;
  const double spent = seconds_now() - start;
  const double leaf = spent / (double)(state->evaluations - engine->evaluations);
  // A brief step with few leaves is mostly overhead, and no reason to cut the next.
  if (leaf < engine->step_cost.leaf || spent > seconds / 4) engine->step_cost.leaf = leaf;
  engine->step_cost.least = fmin(engine->step_cost.least, spent);
  engine->evaluations = state->evaluations;
  return RK_OK;
}

// The first launches are slow, and should not cost a game's time. They also measure a step's cost.
static rk_status warm_up(Engine *engine, rk_message *message) {
  enum { STEPS = 3 };
  rk_game *game;
  rk_search_state state;
  rk_analysis analysis;
  rk_status status = rk_game_parse("startpos", false, &game, message);
  if (status == RK_OK)
    status = rk_search_start(engine->search, (const rk_game *[]){game}, 1, &state, message);
  rk_game_free(game);
  if (status != RK_OK) return status;
  engine->step_cost = (StepCost){INFINITY, INFINITY};
  engine->evaluations = state.evaluations;
  for (int i = 0; status == RK_OK && i < STEPS; i++)
    status = timed_step(engine, 0, 0, &state, message);
  if (!isfinite(engine->step_cost.least)) engine->step_cost = (StepCost){0, INFINITY};
  if (status == RK_OK) status = rk_search_results(engine->search, 1, &analysis, message);
  clear_tree(engine);
  return status;
}

// As with SyzygyPath, tables that cannot be used do not stop the engine from playing.
static void load_tables(Engine *engine) {
  if (!engine->settings.tables[0]) return;
  rk_message fault;
  rk_status status = engine->endgames ? RK_OK
                                      : rk_endgames_open(engine->settings.tables, engine->backend,
                                                         &engine->endgames, &fault);
  if (status == RK_OK) status = rk_search_use_endgames(engine->search, engine->endgames, &fault);
  if (status == RK_OK)
    set_message(&engine->tables_report, "%zu endgame tables of up to %d pieces",
                rk_endgames_count(engine->endgames), rk_endgames_pieces(engine->endgames));
  else
    set_message(&engine->tables_report, "warning: TablesPath: %s; playing without them",
                fault.text);
}

static rk_status open_search(Engine *engine, rk_message *message) {
  const int *const value = engine->settings.value;
  const rk_search_options options = {
      .precision = value[SET_PRECISION], .trees = 1, .memory = (size_t)value[SET_HASH] << 20};
  const char *const path = engine->settings.weights[0] ? engine->settings.weights : NULL;
  rk_status status = engine->net ? RK_OK : rk_net_load(path, &engine->net, message);
  if (status == RK_OK) status = load_backend(engine, message);
  if (status == RK_OK)
    status = rk_search_open(engine->backend, engine->net, &options, &engine->search, message);
  if (status == RK_OK) status = rk_search_configure(engine->search, PLAYING_SETTINGS, message);
  if (status == RK_OK)
    status = rk_search_configure(engine->search, engine->settings.search, message);
  if (status != RK_OK) return status;
  load_tables(engine);
  return warm_up(engine, message);
}

rk_status load_search(Engine *engine, rk_message *message) {
  rk_status status = engine->search ? RK_OK : open_search(engine, message);
  const rk_eval_options options = {engine->settings.value[SET_PRECISION]};
  const bool evaluates = engine->settings.temperature > 0 || engine->settings.value[SET_VERBOSE];
  if (status == RK_OK && evaluates && !engine->evaluator)
    status = rk_evaluator_open(engine->backend, engine->net, &options, &engine->evaluator, message);
  if (status != RK_OK) unload(engine, SET_HASH);
  return status;
}

void unload(Engine *engine, Setting changed) {
  if (changed > SET_PRECISION) return;
  rk_search_close(engine->search);
  engine->search = NULL;
  rk_evaluator_close(engine->evaluator);
  engine->evaluator = NULL;
  engine->setup_reported = false;
  if (changed == SET_WEIGHTS) {
    rk_net_free(engine->net);
    engine->net = NULL;
  } else if (changed == SET_TABLES) {
    rk_endgames_close(engine->endgames);
    engine->endgames = NULL;
  } else if (changed == SET_BACKEND || changed == SET_THREADS) {
    rk_backend_close(engine->backend);
    engine->backend = NULL;
  }
}

void end_go(Engine *engine, rk_status status) {
  engine->failed_under_cap = status == RK_FAILURE && mappable_bytes() != NO_LIMIT;
}

void clear_tree(Engine *engine) {
  if (engine->search) rk_search_forget(engine->search);
  engine->tree_nodes = 0;
  engine->tree_seconds = 0;
}

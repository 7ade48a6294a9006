#include "src/diff/diff.h"

#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "src/core/backend.h"
#include "src/core/message.h"
#include "src/diff/diagnose.h"
#include "src/diff/endgames.h"
#include "src/diff/engine.h"
#include "src/diff/features.h"
#include "src/diff/recording.h"
#include "src/diff/round.h"

enum {
  REPEAT_EVERY = 8,     // rounds
  ENGINE_BATCH = 100,   // positions in a round, as another program may be slow
  RECORDED_STRIDE = 61, // a record keeps one in so many numbers of the body's output
};

// Shared by the threads of one case.
typedef struct {
  const Case *test;
  rk_backend *a, *b;
  const rk_diff_options *options;
  double end; // of a timed run
  int threads;

  pthread_mutex_t lock; // over the rest
  size_t rounds, taken;
  rk_case_result *outcome;
  rk_status status;
  rk_message *message;

  // The earliest round that found something. It owns its games and its network.
  size_t found_in;
  Round found;
  RoundResult result;
} Run;

// Round 0 has the run's own seed, so any round can be replayed alone.
static uint64_t round_seed(uint64_t seed, size_t round) { return seed + round * 1000000007ULL; }

static bool is_random(const rk_diff_options *options) {
  return !options->games && !options->recorded;
}

// The lock is held, so that calls come one at a time.
static bool may_go_on(Run *run) {
  const rk_diff_options *const options = run->options;
  if (!options->progress) return true;
  const double done = options->recorded ? 0
                      : options->seconds > 0
                          ? 1 - (run->end - omp_get_wtime()) / options->seconds
                          : (double)run->taken / (double)case_share(run->test, options->positions);
  if (options->progress(fmin(done, 1), options->context)) return true;
  run->status = cancelled(run->message);
  return false;
}

// Gives the next round's number, and returns its count of positions: 0 at the end.
static size_t claim_round(Run *run, size_t *number) {
  const rk_diff_options *const options = run->options;
  size_t count = run->test->batch;
  if (is_engine(run->a) && count > ENGINE_BATCH) count = ENGINE_BATCH;
  pthread_mutex_lock(&run->lock);
  if (options->seconds > 0) {
    if (run->rounds > 0 && omp_get_wtime() > run->end) count = 0;
  } else if (!options->recorded) {
    const size_t left = case_share(run->test, options->positions) - run->taken;
    if (left < count) count = left;
  }
  if (run->status != RK_OK || run->result.finding || (count > 0 && !may_go_on(run))) count = 0;
  *number = run->rounds;
  if (count > 0) {
    run->rounds++;
    run->taken += count;
    // Written now, so that it is there to report after a crash. With several threads it covers all
    // the rounds so far, because any of them may be the one that crashes.
    run->outcome->seed = round_seed(options->seed, run->threads > 1 ? 0 : *number);
    run->outcome->positions = positions_for(run->test, run->threads > 1 ? run->taken : count);
  }
  pthread_mutex_unlock(&run->lock);
  return count;
}

static rk_status read_games(FILE *file, size_t count, Games *games, rk_message *message) {
  rk_status status = reserve_games(count, games, message);
  char *line = NULL;
  size_t capacity = 0;
  while (status == RK_OK && games->count < count && getline(&line, &capacity, file) > 0)
    status = rk_game_parse(line, false, &games->games[games->count++], message);
  free(line);
  return status == RK_OK && games->count < count && !feof(file) ? out_of_memory(message) : status;
}

static rk_status make_games(const Run *run, size_t count, Round *round, rk_message *message) {
  const rk_diff_options *const options = run->options;
  if (options->games) return read_games(options->games, count, &round->games, message);
  if (run->test->table)
    return random_endings(round->seed, run->test->table, count, &round->games, message);
  const GameKinds usual = !is_engine(run->a)  ? GAMES_ALL
                          : options->chess960 ? GAMES_PLAYED | GAMES_CHESS960
                                              : GAMES_PLAYED;
  const GameKinds kinds = run->test->kinds ? run->test->kinds
                          : options->kinds ? options->kinds
                                           : usual;
  return (run->test->work == WORK_MOVES && !is_engine(run->a) ? random_positions : random_games)(
      round->seed, kinds, count, &round->games, message);
}

static bool borrows_net(const Round *round) {
  return round->test->takes_net && round->options->net;
}

static rk_status make_net(Round *round, rk_message *message) {
  const Case *const test = round->test;
  round->question.net = round->options->net;
  if (borrows_net(round)) return RK_OK;
  rk_net *net;
  const rk_status status = test->subject == SUBJECT_PLANES
                               ? planes_net(test->shape.input_format, &net, message)
                               : random_net(test->shape, round->seed, &net, message);
  round->question.net = net;
  return status;
}

static void free_round(const Round *round) {
  free_games(round->games);
  if (round->test && !borrows_net(round)) rk_net_free((rk_net *)round->question.net);
}

// The reference has only fp32, and the second backend is the standard, so it uses fp32 too.
static Round plan_round(const Run *run, size_t number) {
  const Case *const test = run->test;
  const rk_diff_options *const options = run->options;
  const int stride = options->record || options->recorded ? RECORDED_STRIDE : 1;
  const bool reference = run->a->reference;
  return (Round){
      test,
      options,
      round_seed(options->seed, number),
      .question = {test->work, test->perft, NULL, test->history,
                   test->subject == SUBJECT_WHOLE ? 0 : stride, test->subject == SUBJECT_PLANES,
                   test->search, test->table, test->env},
      {{run->a, reference ? RK_PRECISION_FP32 : test->precision}, {run->b, RK_PRECISION_FP32}}};
}

// Leaves no games at the end of a file. Recorded answers go to `space->second`.
static rk_status fill_round(const Run *run, size_t count, Round *round, Workspace *space,
                            rk_message *message) {
  FILE *const recorded = run->options->recorded;
  RoundHeading heading = {run->test, round->seed};
  rk_status status = recorded
                         ? read_round(recorded, &heading, &round->games, &space->second, message)
                         : make_games(run, count, round, message);
  round->seed = heading.seed;
  if (status != RK_OK || round->games.count == 0 || run->test->work != WORK_NETWORK) return status;
  status = make_net(round, message);
  if (status == RK_OK && recorded && !is_same_net(heading.net, round->question.net))
    return failure(message, RK_BAD_INPUT, "the record was made with another network%s",
                   run->test->takes_net ? ": give the same `net`, or none, to both runs" : "");
  return status;
}

// Takes over the round if it is the earliest to have found something, and frees it otherwise.
static void end_round(Run *run, size_t number, const Round *round, const RoundResult *result,
                      rk_status status, const rk_message *message) {
  size_t features[FEATURE_COUNT] = {0};
  if (status == RK_OK) count_features(round->games, features);
  Round spent = *round;
  pthread_mutex_lock(&run->lock);
  rk_case_result *const outcome = run->outcome;
  for (int i = 0; i < FEATURE_COUNT; i++) outcome->features[i] += features[i];
  outcome->compared += result->comparison.compared;
  outcome->different += result->comparison.different;
  outcome->worst = fmax(outcome->worst, result->comparison.worst);
  outcome->used = fmax(outcome->used, result->comparison.used);
  if (status != RK_OK && run->status == RK_OK) {
    run->status = status;
    *run->message = *message;
  }
  if (result->finding && (!run->result.finding || number < run->found_in)) {
    spent = run->found;
    run->found = *round;
    run->found_in = number;
    run->result = *result;
  }
  pthread_mutex_unlock(&run->lock);
  free_round(&spent);
}

// Returns whether there was a round to run.
static bool take_round(Run *run, Workspace *space) {
  const rk_diff_options *const options = run->options;
  size_t number;
  const size_t count = claim_round(run, &number);
  if (count == 0) return false;
  announce_step(options, NULL);
  Round round = plan_round(run, number);
  RoundResult result = {0};
  rk_message message;
  rk_status status =
      checks_itself(run->test) ? RK_OK : fill_round(run, count, &round, space, &message);
  const bool any = checks_itself(run->test) || round.games.count > 0;
  if (status == RK_OK && any)
    status = run_round(&round, run->threads > 1, options->recorded,
                       !options->once && number % REPEAT_EVERY == 0, space, &result, &message);
  if (status == RK_OK && round.games.count > 0 && options->record &&
      result.finding != RK_FOUND_OVERRUN)
    status = write_round(options->record,
                         (RoundHeading){run->test, round.seed, net_fingerprint(round.question.net)},
                         round.games, &space->first, &message);
  end_round(run, number, &round, &result, status, &message);
  return any;
}

static void *take_rounds(void *run) {
  Workspace space = {0};
  while (take_round(run, &space)) continue;
  free_answers(&space.first);
  free_answers(&space.second);
  return NULL;
}

// Listing moves takes less time than making the positions and comparing the lists. So after a first
// round that uses each backend at full width, several threads take rounds of their own. A thread
// that fails to start is simply left out.
static void share_rounds(Run *run) {
  Workspace space = {0};
  take_round(run, &space);
  free_answers(&space.first);
  free_answers(&space.second);

  pthread_t threads[RK_MAX_THREADS];
  const bool more =
      run->options->seconds > 0 || run->taken < case_share(run->test, run->options->positions);
  int started = 0;
  const int asked = run->options->threads ? run->options->threads : omp_get_num_procs();
  run->threads = !more ? 1 : asked < RK_MAX_THREADS ? asked : RK_MAX_THREADS;
  while (started + 1 < run->threads &&
         pthread_create(&threads[started], NULL, take_rounds, run) == 0)
    started++;
  take_rounds(run);
  while (started > 0) pthread_join(threads[--started], NULL);
}

static void report_finding(const Run *run) {
  const Comparison *const comparison = &run->result.comparison;
  const Round *const round = &run->found;
  rk_case_result *const outcome = run->outcome;
  outcome->detail = comparison->detail;
  outcome->seed = round->seed;
  outcome->positions = positions_for(run->test, checks_itself(run->test) ? 1 : round->games.count);
  if (comparison->game) rk_game_write(comparison->game, run->options->chess960, &outcome->position);
  outcome->finding = run->result.finding;
  if (!comparison->game) return;
  if (outcome->finding == RK_FOUND_DIFFERENCE) diagnose(round, comparison->game, outcome);
  if (outcome->finding >= RK_FOUND_CRASH) outcome->replay = RK_REPLAY_POSITION;
}

rk_status run_case(const Case *test, rk_backend *a, rk_backend *b, const rk_diff_options *options,
                   rk_case_result *outcome, rk_message *message) {
  memset(outcome, 0, sizeof *outcome);
  outcome->seed = options->seed;
  outcome->positions = options->positions;
  Run run = {test,
             a,
             b,
             options,
             omp_get_wtime() + options->seconds,
             1,
             PTHREAD_MUTEX_INITIALIZER,
             .outcome = outcome,
             .message = message};
  if (test->work == WORK_MOVES && is_random(options) && !options->record &&
      a->operations->open_clone && b->operations->open_clone)
    share_rounds(&run);
  else
    take_rounds(&run);
  if (run.result.finding) report_finding(&run);
  free_round(&run.found);
  return run.status;
}

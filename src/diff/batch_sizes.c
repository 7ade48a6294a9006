#include "src/diff/batch_sizes.h"

#include <stdlib.h>
#include <string.h>

#include "src/core/array.h"
#include "src/core/message.h"
#include "src/diff/games.h"

enum { GPU_BATCH = 2048, CPU_BATCH = 11 };

static uint64_t hash_number(uint64_t place, float number) {
  uint32_t bits;
  memcpy(&bits, &number, sizeof bits);
  return random_next(&(Random){place << 32 | bits});
}

// A hash of an evaluation's bits, in which the order of the moves does not count.
static uint64_t hash_evaluation(const rk_evaluation *e) {
  const float values[] = {e->q, e->wdl[0], e->wdl[1], e->wdl[2], e->moves_left};
  uint64_t hash = 0;
  for (size_t i = 0; i < LENGTH(values); i++) hash += hash_number(RK_POLICY_SIZE + i, values[i]);
  for (size_t i = 0; i < e->move_count; i++)
    hash += hash_number(e->policy[i].index, e->policy[i].logit);
  return hash;
}

static rk_status compare_sizes(Check *check, rk_evaluator *evaluator, Games games,
                               rk_evaluation *results, uint64_t *wanted) {
  static const size_t SIZES[] = {1, 2, 3, 7, 18, 64, 101, 250, 401};
  rk_message message;
  rk_status status = rk_evaluate(evaluator, game_list(games), games.count, results, &message);
  for (size_t i = 0; status == RK_OK && i < games.count; i++)
    wanted[i] = hash_evaluation(&results[i]);
  for (size_t s = 0; status == RK_OK && s < LENGTH(SIZES) && SIZES[s] < games.count; s++) {
    const size_t first = random_below(&check->random, games.count - SIZES[s]);
    rk_message what;
    set_message(&what, "hash of a result in a batch of %zu", SIZES[s]);
    status = rk_evaluate(evaluator, game_list(games) + first, SIZES[s], results, &message);
    for (size_t i = 0; status == RK_OK && i < SIZES[s]; i++)
      expect(check, what.text, (int)i, hash_evaluation(&results[i]), wanted[first + i]);
  }
  return status;
}

void compare_batch_sizes(Check *check, rk_backend *backend, NetShape shape,
                         rk_precision precision) {
  if (!has_numbers(check)) return;
  const size_t count = check->on->gpu ? GPU_BATCH : CPU_BATCH;
  const uint64_t seed = random_next(&check->random);
  rk_evaluation *const results = calloc(count, sizeof *results);
  uint64_t *const wanted = calloc(count, sizeof *wanted);
  rk_net *net = NULL;
  rk_evaluator *evaluator = NULL;
  Games games = {0};
  rk_message message;
  check->failed = !results || !wanted || random_net(shape, seed, &net, &message) != RK_OK ||
                  random_positions(seed, GAMES_PLAYED, count, &games, &message) != RK_OK ||
                  rk_evaluator_open(backend, net, &(rk_eval_options){precision}, &evaluator,
                                    &message) != RK_OK ||
                  compare_sizes(check, evaluator, games, results, wanted) != RK_OK;
  rk_evaluator_close(evaluator);
  rk_net_free(net);
  free_games(games);
  free(wanted);
  free(results);
}

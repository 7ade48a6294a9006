// The public functions that run on a backend, and the one place that opens one.
#include "src/core/backend.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "offload/platform/runtime/gpu.h"
#include "src/core/limits.h"
#include "src/core/message.h"
#include "src/core/options.h"
#include "src/core/sizes.h"
#include "src/core/threads.h"

int rk_device_count(void) { return omp_get_num_devices(); }

static void do_nothing(void *context, size_t index) { (void)context, (void)index; }

// An OpenMP runtime ends the process if it cannot start a thread, so they are tried first.
static bool can_run_threads(size_t count) { return run_side_by_side(count, do_nothing, NULL); }

// One for each core, if their stacks take at most a quarter of the room under a memory cap, and a
// limit on threads leaves the caller some for its input and output.
static int default_threads(void) {
  enum { MAX_SPARE = 16 };
  size_t count = least(omp_get_num_procs(), mappable_bytes() / 4 / thread_stack_bytes() + 1);
  while (count > 1 && !can_run_threads(count + least(count, MAX_SPARE))) count /= 2;
  return (int)count;
}

static rk_status open_on_cpu(const rk_backend_options *options, rk_backend **backend,
                             rk_message *message) {
  if (options->threads > 1 && !can_run_threads(options->threads))
    return failure(message, RK_FAILURE, "out of memory or threads: cannot run %d threads",
                   options->threads);
  const int threads = options->threads > 0 ? options->threads : default_threads();
  return options->kind == RK_BACKEND_REF ? open_ref_backend(threads, backend, message)
                                         : open_host_backend(options, threads, backend, message);
}

rk_status rk_backend_open(const rk_backend_options *options, rk_backend **backend,
                          rk_message *message) {
  static const rk_backend_options defaults = {.device = RK_DEFAULT_DEVICE};
  if (!options) options = &defaults;
  *backend = NULL;
  message->text[0] = '\0';
  if (options->threads < 0 || options->threads > RK_MAX_THREADS)
    return failure(message, RK_BAD_INPUT, "the limit is %d threads", RK_MAX_THREADS);

  switch (options->kind) {
  case RK_BACKEND_DEVICE: return open_device_backend(options, backend, message);
  case RK_BACKEND_HOST:
  case RK_BACKEND_REF: return open_on_cpu(options, backend, message);
  case RK_BACKEND_AUTO: break;
  default: return failure(message, RK_BAD_INPUT, "unknown kind of backend");
  }
  if (options->device != 0 && options->device != RK_DEFAULT_DEVICE)
    return open_device_backend(options, backend, message);
  if (strcmp(rk_targets(), "x86_64") != 0 && (rk_device_count() > 0 || gpu_present())) {
    const rk_status status = open_device_backend(options, backend, message);
    if (status != RK_FAILURE) return status;
  }
  return open_on_cpu(options, backend, message);
}

const char *rk_backend_name(const rk_backend *backend) { return backend->name; }
const char *rk_backend_description(const rk_backend *backend) { return backend->description; }

void rk_backend_close(rk_backend *backend) {
  if (backend) free(backend->moves);
  free(backend);
}

rk_status rk_legal_moves(rk_backend *backend, const rk_game *const *games, size_t count,
                         rk_move_list *lists, rk_message *message) {
  if (count == 0) return RK_OK;
  const rk_status status = backend->operations->legal_moves(backend, games, count, lists, message);
  // The backend gives each list's length, and their moves one after another.
  for (size_t i = 0, first = 0; status == RK_OK && i < count; first += lists[i++].count)
    lists[i].moves = backend->moves + first;
  return status;
}

static rk_status check_depth(int depth, rk_message *message) {
  if (depth >= 0 && depth <= RK_MAX_DEPTH) return RK_OK;
  return failure(message, RK_BAD_INPUT, "depth %d is outside the limits of 0 and %d", depth,
                 RK_MAX_DEPTH);
}

static rk_status count_paths(rk_backend *backend, const rk_game *const *games, size_t count,
                             const rk_perft_options *options, int columns, rk_count *counts,
                             rk_message *message) {
  options = OR_DEFAULTS(options, rk_perft_options);
  const rk_status status = check_depth(options->depth, message);
  if (status != RK_OK || count == 0) return status;
  memset(counts, 0, count * columns * sizeof *counts);
  if (options->depth > 0)
    return backend->operations->perft(backend, games, count, options, columns, counts, message);
  for (size_t i = 0; i < count; i++) counts[i * columns + RK_STAT_NODES].low = 1;
  return RK_OK;
}

rk_status rk_perft(rk_backend *backend, const rk_game *const *games, size_t count,
                   const rk_perft_options *options, rk_count *nodes, rk_message *message) {
  return count_paths(backend, games, count, options, 1, nodes, message);
}

rk_status rk_perft_stats(rk_backend *backend, const rk_game *const *games, size_t count,
                         const rk_perft_options *options, rk_count *stats, rk_message *message) {
  return count_paths(backend, games, count, options, RK_STAT_COUNT, stats, message);
}

const char *rk_stat_name(rk_stat stat) {
  static const char *const names[RK_STAT_COUNT] = {"nodes",
                                                   "captures",
                                                   "en_passant",
                                                   "castles",
                                                   "promotions",
                                                   "direct_checks",
                                                   "single_discovered_checks",
                                                   "direct_discovered_checks",
                                                   "double_discovered_checks",
                                                   "direct_mates",
                                                   "single_discovered_mates",
                                                   "direct_discovered_mates",
                                                   "double_discovered_mates"};
  return (unsigned)stat < RK_STAT_COUNT ? names[stat] : "";
}

rk_status rk_unique(rk_backend *backend, const rk_game *game, const rk_perft_options *options,
                    uint64_t *positions, rk_message *message) {
  options = OR_DEFAULTS(options, rk_perft_options);
  const rk_status status = check_depth(options->depth, message);
  if (status != RK_OK) return status;
  memset(positions, 0, (options->depth + 1) * sizeof *positions);
  return backend->operations->unique(backend, game, options, &(Unit){0}, false, positions, message);
}

static int from_start(int layer, int last) { return layer < 0 ? last + 1 + layer : layer; }

static rk_status list_layers(const int *layers, size_t count, rk_evaluator *base,
                             rk_message *message) {
  const int last = base->last_layer;
  bool wanted[MAX_BLOCKS + 1] = {0};
  wanted[last] = base->options.embedding;
  for (size_t i = 0; i < count; i++) {
    if (layers[i] < -1 - last || layers[i] > last)
      return failure(message, RK_BAD_INPUT, "there is no layer %d: this network has 0 to %d",
                     layers[i], last);
    wanted[from_start(layers[i], last)] = true;
  }
  for (int layer = 0; layer <= last; layer++)
    if (wanted[layer]) base->layers.numbers[base->layers.count++] = layer;
  return RK_OK;
}

rk_status rk_evaluator_open_layers(rk_backend *backend, const rk_net *net,
                                   const rk_eval_options *options, const int *layers,
                                   size_t layer_count, rk_evaluator **evaluator,
                                   rk_message *message) {
  options = OR_DEFAULTS(options, rk_eval_options);
  *evaluator = NULL;
  rk_evaluator base = {backend, *options, .last_layer = net->block_count + net->stack.count,
                       .layer_size = 64 * (size_t)net->input.outputs};
  rk_status status = check_network_options(options->precision, options->history, message);
  if (status == RK_OK) status = list_layers(layers, layer_count, &base, message);
  if (status != RK_OK) return status;
  base.options.precision = chosen_precision(backend, options->precision);
  return backend->operations->open_evaluator(&base, net, evaluator, message);
}

rk_status rk_evaluator_open(rk_backend *backend, const rk_net *net, const rk_eval_options *options,
                            rk_evaluator **evaluator, rk_message *message) {
  return rk_evaluator_open_layers(backend, net, options, NULL, 0, evaluator, message);
}

const float *rk_evaluator_activations(const rk_evaluator *evaluator, int layer) {
  const int place = place_in_list(&evaluator->layers, from_start(layer, evaluator->last_layer));
  return place >= 0 && evaluator->activations ? activations_at(evaluator, place, 0) : NULL;
}

rk_precision rk_evaluator_precision(const rk_evaluator *evaluator) {
  return evaluator->options.precision;
}

// After the softmax, one logit that is not finite makes every probability NaN, so one is tested.
static bool is_finite(const rk_evaluation *evaluation) {
  return isfinite(evaluation->q) && isfinite(evaluation->moves_left) &&
         (evaluation->move_count == 0 || isfinite(evaluation->policy[0].probability));
}

rk_status rk_evaluate(rk_evaluator *evaluator, const rk_game *const *games, size_t count,
                      rk_evaluation *evaluations, rk_message *message) {
  const rk_status status =
      evaluator->backend->operations->evaluate(evaluator, games, count, evaluations, message);
  for (size_t i = 0; status == RK_OK && i < count; i++) {
    if (is_finite(&evaluations[i])) continue;
    char fen[RK_FEN_SIZE];
    rk_game_fen(games[i], fen);
    return network_overflow(evaluator->options.precision, fen, message);
  }
  return status;
}

void rk_evaluator_close(rk_evaluator *evaluator) {
  if (!evaluator) return;
  free(evaluator->activations);
  evaluator->backend->operations->close_evaluator(evaluator);
}

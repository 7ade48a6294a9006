// The backend interface. The public functions check their arguments, and then call these
// operations.
#pragma once

#include "src/core/array.h"
#include "src/core/guard.h"
#include "src/core/message.h"
#include "src/core/network.h"
#include "src/core/perft_unit.h"
#include "src/core/position.h"

typedef struct {
  rk_status (*legal_moves)(rk_backend *backend, const rk_game *const *games, size_t count,
                           rk_move_list *lists, rk_message *message);

  // The depth is at least 1. `counts` is [count][columns] and comes in zeroed. `columns` is 1 for
  // the nodes alone, or RK_STAT_COUNT for all the statistics.
  rk_status (*perft)(rk_backend *backend, const rk_game *const *games, size_t count,
                     const rk_perft_options *options, int columns, rk_count *counts,
                     rk_message *message);

  // Counts the distinct positions of each ply, from 0, that match the unit's pattern. `positions`
  // comes in zeroed. `recount` is as for perft_unit.
  rk_status (*unique)(rk_backend *backend, const rk_game *game, const rk_perft_options *options,
                      const Unit *unit, bool recount, uint64_t *positions, rk_message *message);

  // Copies `base` to the new evaluator.
  rk_status (*open_evaluator)(const rk_evaluator *base, const rk_net *net, rk_evaluator **evaluator,
                              rk_message *message);

  // If the network overflows, at least one number of that evaluation must be NaN or infinite.
  rk_status (*evaluate)(rk_evaluator *evaluator, const rk_game *const *games, size_t count,
                        rk_evaluation *evaluations, rk_message *message);

  void (*close_evaluator)(rk_evaluator *evaluator);

  // `play` and `open_clone` are for differential tests.

  // Plays a legal move in each game's last position. The results have no counters, and an en
  // passant square only if the capture is legal.
  rk_status (*play)(rk_backend *backend, const rk_game *const *games, const rk_move *moves,
                    size_t count, Position *results, rk_message *message);

  // Opens a second backend on the same hardware, which another thread may use. It has at most
  // `teams` teams or CPU threads, unless that is 0. Its allocations are poisoned and have guard
  // zones, and overruns are counted in `guard`.
  rk_status (*open_clone)(const rk_backend *backend, int teams, Guard *guard, rk_backend **cloned,
                          rk_message *message);

  const struct SearchOperations *search; // of src/core/tree_batch.h

  // As `perft`, but counts only the move sequences that pass through a position of the work unit.
  // The unit's ply is at least one below the games, which all have the same side to move. `recount`
  // asks for a different algorithm, if the backend has one, to verify an earlier count.
  rk_status (*perft_unit)(rk_backend *backend, const rk_game *const *games, size_t count,
                          const rk_perft_options *options, const Unit *unit, bool recount,
                          int columns, rk_count *counts, rk_message *message);

  const struct EndgameOperations *endgames; // of src/core/endgame_operations.h
  const struct EnvOperations *env;          // of src/core/env.h
} Operations;

// A backend embeds each of these two as the first member of its own structure.

struct rk_backend {
  const Operations *operations;
  const char *name;
  char description[160];
  char location[24]; // of a device: "GPU 0000:17:00.0" or "device 1". Empty on the host
  bool gpu;
  bool reference; // it is cpu_ref/, and runs no kernels
  rk_move *moves; // the storage of the lists that the last rk_legal_moves returned
  size_t move_capacity;
};

struct rk_evaluator {
  rk_backend *backend;
  rk_eval_options options; // the precision is not RK_PRECISION_AUTO
  LayerList layers;        // whose outputs are wanted; with `embedding`, the body's last is there
  int last_layer;
  size_t layer_size; // the numbers of one position in one layer

  // Of the last call: [layers.count][positions][64 squares][channels].
  float *activations;
  size_t positions, activation_capacity;
};

static inline bool reserve_activations(rk_evaluator *self, size_t positions) {
  self->positions = positions;
  return GROW(self->activations, self->activation_capacity,
              self->layers.count * positions * self->layer_size);
}

static inline float *activations_at(const rk_evaluator *self, int place, size_t position) {
  return self->activations + (place * self->positions + position) * self->layer_size;
}

static inline const float *embedding_at(const rk_evaluator *self, size_t position) {
  return self->options.embedding ? activations_at(self, self->layers.count - 1, position) : NULL;
}

// A backend is one block from malloc.
rk_status open_device_backend(const rk_backend_options *options, rk_backend **backend,
                              rk_message *message);
rk_status open_host_backend(const rk_backend_options *options, int threads, rk_backend **backend,
                            rk_message *message);
rk_status open_ref_backend(int threads, rk_backend **backend, rk_message *message);

// The precision that `wanted` means on this backend.
static inline rk_precision chosen_precision(const rk_backend *backend, rk_precision wanted) {
  if (wanted != RK_PRECISION_AUTO) return wanted;
  return backend->gpu ? RK_PRECISION_FP16 : RK_PRECISION_FP32;
}

// The status and message for a network's overflow on `place`.
static inline rk_status network_overflow(rk_precision precision, const char *place,
                                         rk_message *message) {
  const bool fp16 = precision != RK_PRECISION_FP32; // int8 has its other numbers in fp16
  return failure(message, RK_FAILURE, "the network overflows %s on %s%s", fp16 ? "fp16" : "fp32",
                 place, fp16 ? ": use `RK_PRECISION_FP32`" : "");
}

// Calls the progress callback, if there is one. Returns RK_OK, or RK_CANCELLED with its message.
static inline rk_status report_progress(const rk_perft_options *options, double done,
                                        rk_message *message) {
  if (!options->progress || options->progress(done, options->context)) return RK_OK;
  return cancelled(message);
}

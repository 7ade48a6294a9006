// Splits a call's games into batches. On a GPU, a pool of host threads takes the batches in turn,
// like CUDA streams: each worker has its own buffers, so that its copies and host work overlap the
// other workers' kernels.
#include "offload/net/evaluator.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "offload/backend_device.h"
#include "offload/net/schedule.h"
#include "offload/net/worker.h"
#include "src/core/array.h"
#include "src/core/message.h"
#include "src/core/sizes.h"

enum {
  GPU_POSITIONS = 2048, // in flight, for most networks
  GPU_WORKERS = 4,
  THREAD_BATCH = 16, // a CPU thread's share, which stays in its cache
};

// One batch's policies, on the host.
typedef struct {
  rk_policy_entry *entries;
  size_t capacity;
} Policies;

typedef struct {
  rk_evaluator base;
  Pool pool;
  Model model;
  uint32_t batch; // the most positions in one
  int worker_count;
  EvalWorker *workers;

  // What the last call's evaluations point to.
  Policies *policies;
  size_t policy_count, policy_capacity;
} Evaluator;

void close_evaluator(rk_evaluator *evaluator) {
  Evaluator *const self = (Evaluator *)evaluator;
  const Device *const device = self->pool.device;
  for (int i = 0; self->workers && i < self->worker_count; i++) close_worker(&self->workers[i]);
  for (size_t i = 0; i < self->policy_count; i++) transfer_free(device, self->policies[i].entries);
  free(self->workers);
  free(self->policies);
  free_model(&self->model);
  pool_free(&self->pool);
  free(self);
}

// Rounds positions up to whole waves of the fused tower, if each of its teams takes a whole
// multiprocessor. Batches that each ended in part of a wave could together take longer than larger
// ones, because no other kernel runs beside such a team.
static size_t whole_waves(const Evaluator *self, size_t positions) {
  const GemmShape tower = self->model.tower_kernel.shape;
  if (!tower.whole_unit) return positions;
  const size_t wave = (size_t)self->pool.device->card.units * (tower.block_m / 64);
  return (positions + wave - 1) / wave * wave;
}

// The positions in flight. Narrow encoders get twice as many, because their kernels are so short
// that the fixed cost of each launch counts.
static size_t gpu_positions(const Model *model) {
  enum { NARROW_ENCODER = 512 };
  const rk_net *const net = model->net;
  return net->stack.count > 0 && net->input.outputs <= NARROW_ENCODER ? 2 * GPU_POSITIONS
                                                                      : GPU_POSITIONS;
}

// Chooses the number of workers and their batch, so that they take at most half of the memory.
static void divide_memory(Evaluator *self) {
  const Device *const device = self->pool.device;
  const size_t each = position_bytes(&self->model) + 1;
  const size_t fitting = device_default_memory(device) / 2 / each;
  // On a CPU, LLVM's runtime cannot start teams from inside a parallel region.
  size_t workers = device->gpu ? GPU_WORKERS : 1;
  const size_t wanted = device->gpu
                            ? workers * whole_waves(self, gpu_positions(&self->model) / workers)
                            : THREAD_BATCH * (size_t)device->teams;
  if (fitting < workers) workers = 1;
  self->worker_count = (int)workers;
  self->batch = fitting == 0 ? 1 : (uint32_t)((fitting < wanted ? fitting : wanted) / workers);
}

rk_status open_evaluator(const rk_evaluator *base, const rk_net *net, rk_evaluator **evaluator,
                         rk_message *message) {
  Evaluator *const self = calloc(1, sizeof *self);
  if (!self) return out_of_memory(message);
  self->base = *base;
  self->pool.device = device_of(base->backend);
  plan_model(&self->pool, net, dtype_of(base->options.precision), &base->layers, &self->model);
  divide_memory(self);
  self->workers = calloc(self->worker_count, sizeof *self->workers);
  for (int i = 0; self->workers && i < self->worker_count; i++) {
    self->workers[i] = open_worker(&self->model, base->options.history, self->batch);
    allocate_schedules(&self->model, &self->workers[i].space, i == 0);
  }
  if (self->pool.failed || !self->workers) {
    close_evaluator(&self->base);
    return failure(message, RK_FAILURE, "the network does not fit in the %s's memory",
                   base->backend->name);
  }
  *evaluator = &self->base;
  return RK_OK;
}

// Makes room for `count` entries. The first `kept` stay, and so do the pointers to them in `done`.
static bool grow_policies(const Device *device, Policies *policies, size_t kept, size_t count,
                          rk_evaluation *done, size_t done_count) {
  if (count <= policies->capacity && policies->entries) return true;
  const size_t capacity = count + count / 2 + 1;
  rk_policy_entry *grown;
#pragma omp critical(rookery_workers)
  grown = transfer_alloc(device, capacity * sizeof *grown);
  if (!grown) return false;
  if (policies->entries) memcpy(grown, policies->entries, kept * sizeof *grown);
  for (size_t i = 0; i < done_count; i++)
    done[i].policy = grown + (done[i].policy - policies->entries);
#pragma omp critical(rookery_workers)
  transfer_free(device, policies->entries);
  *policies = (Policies){grown, capacity};
  return true;
}

// The games of one call, in batches of `size`.
typedef struct {
  const rk_game *const *games;
  rk_evaluation *evaluations;
  size_t count, size, batches;
  size_t next; // the batch that no worker has taken yet
} Call;

// A batch is one request, unless its games are very long.
static rk_status run_batch(const Evaluator *self, const EvalWorker *worker, const Call *call,
                           size_t number, rk_message *message) {
  const Device *const device = self->pool.device;
  const size_t start = number * call->size;
  const size_t end = call->count - start < call->size ? call->count : start + call->size;
  Policies *const policies = &self->policies[number];
  uint32_t taken = 0;
  for (size_t first = start, total = 0; first < end; first += taken) {
    if (!run_request(worker, call->games + first, end - first, &taken) ||
        !fetch_activations(worker, taken, &self->base, first))
      return device_lost(device, message);
    size_t moves = 0;
    for (uint32_t i = 0; i < taken; i++) moves += worker->host_results[i].policy.count;
    if (!grow_policies(device, policies, total, total + moves, call->evaluations + start,
                       first - start))
      return out_of_memory(message);
    rk_policy_entry *const entries = policies->entries + total;
    if (!fetch_policies(worker, taken, moves, entries)) return device_lost(device, message);
    for (uint32_t i = 0; i < taken; i++) {
      const NetResult v = worker->host_results[i];
      call->evaluations[first + i] = (rk_evaluation){v.q,
                                                     {v.wdl[0], v.wdl[1], v.wdl[2]},
                                                     v.moves_left,
                                                     entries + v.policy.first,
                                                     v.policy.count,
                                                     embedding_at(&self->base, first + i)};
    }
    total += moves;
  }
  return RK_OK;
}

// Takes batches until none is left.
static rk_status work(const Evaluator *self, const EvalWorker *worker, Call *call,
                      rk_message *message) {
  rk_status status = RK_OK;
  while (status == RK_OK) {
    size_t number;
#pragma omp atomic capture
    number = call->next++;
    if (number >= call->batches) break;
    status = run_batch(self, worker, call, number, message);
  }
  return status;
}

// One worker takes all that the persistent kernel can. Otherwise there are only so many that each
// could have more positions than the device has multiprocessors, because with fewer a fused tower
// assumes that it has the device to itself. Each batch of an encoder costs many launches, so there
// a third or fourth worker needs three times as many positions.
static size_t workers_for(const Evaluator *self, size_t count) {
  if (self->model.tower_count == 0 && count <= self->workers[0].space.small_batch) return 1;
  const size_t least_batch = (size_t)self->pool.device->card.units + 1;
  size_t workers = count / least_batch;
  if (self->model.net->stack.count > 0 && workers > 2) workers = most(workers / 3, 2);
  return most(least(workers, self->worker_count), 1);
}

// Divides a call evenly among `workers`, so that they finish together as far as whole waves allow.
static size_t batch_size(const Evaluator *self, size_t count, size_t workers) {
  const size_t share = (count + workers - 1) / workers;
  const size_t turns = workers > 1 ? (share + self->batch - 1) / self->batch : 1;
  return least(whole_waves(self, (share + turns - 1) / turns), self->batch);
}

rk_status evaluate(rk_evaluator *evaluator, const rk_game *const *games, size_t count,
                   rk_evaluation *evaluations, rk_message *message) {
  Evaluator *const self = (Evaluator *)evaluator;
  const size_t shares = workers_for(self, count);
  const size_t size = batch_size(self, count, shares);
  Call call = {games, evaluations, count, size, count > 0 ? (count + size - 1) / size : 0};
  const int workers = (int)most(least(call.batches, shares), 1);
  if (!reserve_activations(evaluator, count) ||
      !GROW(self->policies, self->policy_capacity, call.batches))
    return out_of_memory(message);
  while (self->policy_count < call.batches) self->policies[self->policy_count++] = (Policies){0};
  for (int i = 0; i < workers; i++) self->workers[i].workers = workers;
  if (workers == 1) return work(self, self->workers, &call, message);

  rk_status status = RK_OK;
#pragma omp parallel num_threads(workers)
  {
    rk_message own;
    const rk_status result = work(self, &self->workers[omp_get_thread_num()], &call, &own);
    if (result != RK_OK) {
#pragma omp critical(rookery_workers)
      status = result, *message = own;
    }
  }
  return status;
}

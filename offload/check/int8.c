// The GEMMs in int8 give the same bits as plain loops, in the layer kernel and in the fused tower.
// The operands are random bytes. Every scale is a power of two and every result has fewer than 24
// significant bits, so the epilogues are exact too: bias, skip connection, ReLU and quantising.
#include <stdio.h>
#include <stdlib.h>

#include "offload/check/checks.h"
#include "offload/net/pack.h"
#include "offload/platform/simt/numbers.h"
#include "src/core/array.h"

typedef struct {
  int m, k, n, taps, zero_point;
  bool fused; // a residual block in the fused tower, with k = n
} Problem;

// A problem's arrays. A pool on the host owns them.
typedef struct {
  Problem shape;
  QuantisedLayer layers[2];
  float *quantisers[2]; // for the skip connection, which is the fused tower's input; for a result
  uint8_t *input;       // [m][quantised_pitch(k)]
  Half *skip;           // [m][n]
} Task;

// Its sums have a deviation of about 11,000 times the root of the number of terms.
static QuantisedLayer random_layer(Check *check, Pool *host, Problem p) {
  const int depth = p.k * p.taps;
  float *const numbers = pool_alloc(host, sizeof(float) * p.n * (depth + 2));
  if (!numbers) return (QuantisedLayer){0};
  float *const biases = numbers + p.n * depth, *const scales = biases + p.n;
  for (int i = 0; i < p.n * depth; i++)
    numbers[i] = (float)(random_below(&check->random, 255) - 127);
  for (int i = 0; i < p.n; i++) {
    biases[i] = (float)(random_below(&check->random, 200) - 100);
    scales[i] = ldexpf(1, -10 - random_below(&check->random, 3));
  }
  return (QuantisedLayer){{p.k, p.n, p.taps, numbers, biases}, scales, .zero_point = p.zero_point};
}

// Some numbers saturate at each end, and some fall on a tie.
static float *random_quantiser(Check *check, Pool *host, Problem p) {
  float *const rows = pool_alloc(host, 2 * sizeof(float) * p.n);
  for (int i = 0; rows && i < p.n; i++) {
    rows[i] = ldexpf(1, 1 - random_below(&check->random, 3));
    rows[p.n + i] = (float)(p.fused ? p.zero_point : random_below(&check->random, 256));
  }
  return rows;
}

static Task random_task(Check *check, Pool *host, Problem p) {
  const size_t bytes = (size_t)p.m * quantised_pitch(p.k);
  Task task = {p, .input = pool_alloc(host, bytes),
               .skip = pool_alloc(host, sizeof(Half) * p.m * p.n)};
  for (int i = 0; i < 2; i++) {
    task.layers[i] = random_layer(check, host, p);
    task.quantisers[i] = random_quantiser(check, host, p);
  }
  for (size_t i = 0; !host->failed && i < bytes; i++)
    task.input[i] = (uint8_t)random_below(&check->random, 256);
  for (int i = 0; !host->failed && i < p.m * p.n; i++)
    task.skip[i] = (Half)(float)(random_below(&check->random, 300) - 40);
  return task;
}

// `results` has [m][n] floats, and after them the layer kernel's bytes.
static void run_task(Check *check, void *results, const void *context) {
  const Task *const task = context;
  const Problem p = task->shape;
  Pool pool = {.device = check->on};
  const GemmKernel kernel =
      p.fused ? tower_kernel(check->on, DTYPE_INT8, p.n) : layer_kernel(check->on, DTYPE_INT8);
  const void *const skip = pool_upload(&pool, task->skip, sizeof(Half) * p.m * p.n);
  PackedLayer layers[2];
  const float *quantisers[2];
  for (int i = 0; i < 2; i++) {
    layers[i] = pack_quantised(&pool, &kernel, &task->layers[i], p.k, padding_of(p.n, 1));
    quantisers[i] = pool_upload(&pool, task->quantisers[i], 2 * sizeof(float) * p.n);
  }
  if (p.fused) {
    const TowerLayer block[] = {
        {layers[0], .from = BODY_BUFFER, WORK_BUFFER, .activation = ACTIVATION_RELU,
         .multipliers = quantisers[1]},
        {layers[1], .from = WORK_BUFFER, BODY_BUFFER, results, DTYPE_FP32, .skip = true}};
    const Tower tower = {pool_upload(&pool, block, sizeof block), 2, .body = skip, quantisers[0],
                         p.n};
    if (!pool.failed) run_tower(check->on, &kernel, tower, NULL, p.m / 64);
  } else {
    const int pitch = quantised_pitch(p.k);
    const LayerInput input = {pool_upload(&pool, task->input, (size_t)p.m * pitch), p.m, pitch};
    const Quantiser quantiser = {(uint8_t *)((float *)results + p.m * p.n), quantisers[1]};
    if (!pool.failed)
      apply_layer(check->on, &kernel, &layers[1], input,
                  (Epilogue){results, DTYPE_FP32, .skip = skip, .quantiser = quantiser});
  }
  check->failed |= pool.failed;
  pool_free(&pool);
}

// Result number `at` of a layer, before the skip connection.
static float plain_result(Problem p, const QuantisedLayer *layer, const uint8_t *input, int at) {
  const int row = at / p.n, column = at % p.n;
  int32_t sum = 0;
  for (int tap = 0; tap < p.taps; tap++) {
    const int up = p.taps == 1 ? 0 : tap / 3 - 1, right = p.taps == 1 ? 0 : tap % 3 - 1;
    const int rank = row / 8 % 8 + up, file = row % 8 + right;
    const bool on_board = rank >= 0 && rank < 8 && file >= 0 && file < 8;
    for (int k = 0; k < p.k; k++)
      sum += (on_board ? input[(row + 8 * up + right) * quantised_pitch(p.k) + k] : p.zero_point) *
             (int)layer->layer.weights[(column * p.k + k) * p.taps + tap];
  }
  return (float)sum * layer->scales[column] + layer->layer.biases[column];
}

static uint8_t plain_byte(Problem p, const float *quantiser, int at, float number) {
  return (uint8_t)fminf(fmaxf(rintf(number * quantiser[at % p.n] + quantiser[p.n + at % p.n]), 0),
                        255);
}

static int byte_index(Problem p, int at) { return at / p.n * quantised_pitch(p.n) + at % p.n; }

// Leaves the input of a residual block's second layer in `task->input`.
static void run_first_layer(const Task *task, uint8_t *scratch) {
  const Problem p = task->shape;
  for (int at = 0; at < p.m * p.n; at++)
    scratch[byte_index(p, at)] = plain_byte(p, task->quantisers[0], at, (float)task->skip[at]);
  for (int at = 0; at < p.m * p.n; at++)
    task->input[byte_index(p, at)] = plain_byte(
        p, task->quantisers[1], at, fmaxf(plain_result(p, &task->layers[0], scratch, at), 0));
}

static void check_problem(Check *check, Pool *host, Problem p) {
  const Task task = random_task(check, host, p);
  const size_t count = (size_t)p.m * p.n,
               size = count * sizeof(float) + (size_t)p.m * quantised_pitch(p.n);
  float *const results = pool_alloc(host, size);
  check->failed |= host->failed;
  if (check->failed) return;
  __builtin_memset(results, 0xff, size);
  if (!round_trip(check, results, size, run_task, &task)) return;
  uint8_t *const bytes = (uint8_t *)(results + count);
  if (p.fused) run_first_layer(&task, bytes);
  char name[80], byte_name[100];
  snprintf(name, sizeof name, "%s, %d x %d x %d with %d taps", p.fused ? "fused tower" : "layer",
           p.m, p.k, p.n, p.taps);
  snprintf(byte_name, sizeof byte_name, "%s, quantised", name);
  for (int at = 0; at < (int)count; at++) {
    const float wanted = plain_result(p, &task.layers[1], task.input, at) + (float)task.skip[at];
    expect_near(check, name, at, results[at], wanted, 0);
    if (!p.fused)
      expect(check, byte_name, at, bytes[byte_index(p, at)],
             plain_byte(p, task.quantisers[1], at, wanted));
  }
}

void check_int8_product(Check *check) {
  if (!has_numbers(check)) return;
  static const Problem problems[] = {{1, 32, 32, 1},
                                     {130, 32, 352, 1},
                                     {3, 96, 480, 1},
                                     {301, 416, 288, 1},
                                     {64, 32, 64, 9},
                                     {192, 160, 96, 9, 16},
                                     {320, 64, 64, 9, 0, true},
                                     {192, 96, 96, 9, 16, true},
                                     {64, 160, 160, 9, 0, true}};
  Device host_device;
  device_open_host(1, &host_device);
  for (size_t i = 0; i < LENGTH(problems); i++) {
    if (problems[i].fused && !tower_kernel(check->on, DTYPE_INT8, problems[i].n).instance) continue;
    Pool host = {.device = &host_device};
    check_problem(check, &host, problems[i]);
    pool_free(&host);
  }
}

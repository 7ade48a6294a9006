// Probes of launch overhead, of copies between host and device, and of their overlap.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "offload/platform/simt/team.h"
#include "offload/probe/probe.h"

INLINE uint32_t iterate_hash(uint32_t word, uint32_t iterations) {
  for (uint32_t iteration = 0; iteration < iterations; iteration++) word = scramble(word + 1);
  return word;
}

INLINE void hash_word(uint32_t *word, uint32_t iterations) {
  if (team_thread() == 0) *word = iterate_hash(*word, iterations);
}

static void launch_blocking(const Device *device, uint32_t *word, uint32_t iterations) {
  TIMED(device, EVENT_KERNEL, "stir_now", 0); // its name in traces
#pragma omp target teams distribute LAUNCH(device, 1, 4) is_device_ptr(word)
  for (int block = 0; block < 1; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    hash_word(word, iterations);
  }
}

// An asynchronous launch, which is complete after the next taskwait.
static void launch_nowait(const Device *device, uint32_t *word, uint32_t iterations) {
#pragma omp target teams distribute LAUNCH(device, 1, 4) is_device_ptr(word)                       \
    nowait depend(inout : *word)
  for (int block = 0; block < 1; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    hash_word(word, iterations);
  }
}

static rk_status open_launches(BenchState *bench) {
  if (bench->variant == LAUNCH_NOWAIT && !bench->device->gpu) return measures_only(bench, "a GPU");
  const rk_status status = open_words(bench);
  if (status == RK_OK && !bench->pool.failed)
    device_zero(bench->device, ((ProbeMemory *)bench->state)->words, sizeof(uint32_t));
  return status;
}

static rk_status run_launches(BenchState *bench) {
  ProbeMemory *const memory = bench->state;
  for (uint32_t step = 0; step < bench->steps; step++)
    (bench->variant == LAUNCH_NOWAIT ? launch_nowait : launch_blocking)(bench->device,
                                                                        memory->words, 1);
#pragma omp taskwait
  bench->work = memory->iterations = bench->steps;
  return RK_OK;
}

// Clears the word.
static bool check_hashed_word(BenchState *bench, uint32_t *word, uint32_t iterations) {
  uint32_t found;
  if (!fetch_result(bench, &found, word, sizeof found)) return false;
  device_zero(bench->device, word, sizeof *word);
  return found == iterate_hash(0, iterations) ||
         failure(&bench->message, false, "the kernels did not all run, in order");
}

static bool check_launches(BenchState *bench) {
  const ProbeMemory *const memory = bench->state;
  return check_hashed_word(bench, memory->words, memory->iterations);
}

const Method launch_probe = {open_launches, run_launches, check_launches, .scales = true};

enum { COPY_WORDS = 1 << 24, COPY_BYTES = COPY_WORDS * sizeof(uint32_t) };

typedef struct {
  uint32_t *on_device, *host; // the two buffers
  uint32_t *pattern;          // what the destination must hold afterwards
  bool pinned, download;

  // The kernel that runs beside a copy, and the seconds that the two take in turn.
  uint32_t *word, iterations;
  double serial_seconds;
} Copy;

static void close_copy(BenchState *bench) {
  const Copy *const copy = bench->state;
  if (copy->pinned)
    transfer_free(bench->device, copy->host);
  else
    free(copy->host);
  free(copy->pattern);
}

static rk_status open_copy_as(BenchState *bench, int variant) {
  if (!bench->device->gpu) return measures_only(bench, "a GPU");
  Copy *const copy = bench->state = calloc(1, sizeof *copy);
  if (!copy) return out_of_memory(&bench->message);
  *copy = (Copy){
      .pinned = variant & PINNED, .download = variant & DOWNLOAD, .pattern = malloc(COPY_BYTES)};
  copy->host = copy->pinned ? transfer_alloc(bench->device, COPY_BYTES) : malloc(COPY_BYTES);
  if (!copy->host || !copy->pattern) return out_of_memory(&bench->message);
  for (uint32_t i = 0; i < COPY_WORDS; i++) {
    copy->pattern[i] = scramble(i) | 1;
    copy->host[i] = copy->download ? 0 : copy->pattern[i];
  }
  copy->on_device = copy->download ? pool_upload(&bench->pool, copy->pattern, COPY_BYTES)
                                   : pool_alloc(&bench->pool, COPY_BYTES);
  return RK_OK;
}

static rk_status open_copy(BenchState *bench) { return open_copy_as(bench, bench->variant); }

static rk_status run_copy(BenchState *bench) {
  const Copy *const copy = bench->state;
  bench->work = bench->bytes = COPY_BYTES;
  const bool done = copy->download
                        ? device_download(bench->device, copy->host, copy->on_device, COPY_BYTES)
                        : device_upload(bench->device, copy->on_device, copy->host, COPY_BYTES);
  return done ? RK_OK : device_lost(bench->device, &bench->message);
}

// Clears the copy's destination.
static bool check_copy(BenchState *bench) {
  const Copy *const copy = bench->state;
  if (!copy->download) {
    memset(copy->host, 0, COPY_BYTES);
    if (!fetch_result(bench, copy->host, copy->on_device, COPY_BYTES)) return false;
    device_zero(bench->device, copy->on_device, COPY_BYTES);
  }
  const bool same = memcmp(copy->host, copy->pattern, COPY_BYTES) == 0;
  if (copy->download) memset(copy->host, 0, COPY_BYTES);
  return same || failure(&bench->message, false, "the copy changed some bytes");
}

const Method copy_probe = {open_copy, run_copy, check_copy, close_copy};

// Each of these two returns the shortest of five timings.

static double time_copy(BenchState *bench, rk_status *status) {
  double least = INFINITY;
  for (int i = 0; i < 5 && *status == RK_OK; i++) {
    const double start = omp_get_wtime();
    *status = run_copy(bench);
    least = fmin(least, omp_get_wtime() - start);
  }
  return least;
}

static double time_kernel(const Device *device, const Copy *copy) {
  double least = INFINITY;
  for (int i = 0; i < 5; i++) {
    const double start = omp_get_wtime();
    launch_blocking(device, copy->word, copy->iterations);
    least = fmin(least, omp_get_wtime() - start);
  }
  return least;
}

static rk_status open_overlap(BenchState *bench) {
  rk_status status = open_copy_as(bench, PINNED);
  if (status != RK_OK) return status;
  Copy *const copy = bench->state;
  copy->word = pool_alloc(&bench->pool, sizeof *copy->word);
  if (bench->pool.failed) return RK_OK;
  const double copying = time_copy(bench, &status);
  if (status != RK_OK) return status;
  copy->iterations = 1 << 17;
  copy->iterations = (uint32_t)(copy->iterations * copying / time_kernel(bench->device, copy));
  copy->serial_seconds = copying + time_kernel(bench->device, copy);
  device_zero(bench->device, copy->word, sizeof *copy->word);
  return RK_OK;
}

static rk_status run_overlap(BenchState *bench) {
  const Copy *const copy = bench->state;
  launch_nowait(bench->device, copy->word, copy->iterations);
  const rk_status status = run_copy(bench);
#pragma omp taskwait
  bench->work = copy->serial_seconds;
  return status;
}

static bool check_overlap(BenchState *bench) {
  const Copy *const copy = bench->state;
  return check_hashed_word(bench, copy->word, copy->iterations) && check_copy(bench);
}

const Method overlap_probe = {open_overlap, run_overlap, check_overlap, close_copy};

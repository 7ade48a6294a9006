// Probes of memory: its bandwidth, ways to read it, and the prefix sum.
#include "offload/platform/simt/bits.h"
#include "offload/platform/simt/scan.h"
#include "offload/probe/probe.h"

// Far more than the caches hold.
static size_t array_bytes(const BenchState *bench) {
  return (size_t)1 << ((bench->device->gpu ? 30 : 28) - bench->quick);
}

#define ENTRY(i) ((i) * 0x9e3779b1U >> 7 | 1U << 31)
#define ENTRIES_4(i) ENTRY(i), ENTRY((i) + 1), ENTRY((i) + 2), ENTRY((i) + 3)
#define ENTRIES_16(i) ENTRIES_4(i), ENTRIES_4((i) + 4), ENTRIES_4((i) + 8), ENTRIES_4((i) + 12)
#define ENTRIES_64(i)                                                                              \
  ENTRIES_16(i), ENTRIES_16((i) + 16), ENTRIES_16((i) + 32), ENTRIES_16((i) + 48)

BEGIN_DEVICE_DATA
const uint32_t probe_table[BLOCK_ITEMS] = {ENTRIES_64(0U), ENTRIES_64(64U), ENTRIES_64(128U),
                                           ENTRIES_64(192U)};
END_DEVICE_DATA

enum { STEP_READS = 32, STRIDE = 32 };

// Each word is read once before any is read again. `mask` is one less than their number.
INLINE uint32_t word_index(bool strided, uint32_t item, uint32_t items, uint32_t read,
                           uint32_t mask) {
  const uint32_t number = (read * items + item) & mask, lines = mask / STRIDE + 1;
  return strided ? (number * STRIDE & mask) + (number >> lowest_bit(lines)) : number;
}

INLINE uint32_t look_up(const uint32_t *table, uint32_t item, uint32_t steps) {
  uint32_t total = 0, index = scramble(item);
  for (uint32_t step = 0; step < steps; step++, index = scramble(index + step)) {
    UNROLL
    for (int i = 0; i < STEP_READS; i++) total += table[(index ^ (uint32_t)i * 37) % BLOCK_ITEMS];
  }
  return total;
}

INLINE uint32_t scanned_value(uint32_t item, uint32_t step) { return (item + step) % 16; }

// A CPU thread has all of a block's items, and so goes through them in the inner loop.
INLINE void access_block(int variant, uint32_t first, uint32_t items, uint32_t steps,
                         const uint32_t *array, uint32_t mask, uint32_t *words, Scan *scan) {
  enum { OWN = BLOCK_ITEMS / TEAM_THREADS };
  const uint32_t own = team_thread() * OWN;
  uint32_t totals[OWN] = {0};
  if (variant == ACCESS_TABLE) {
    EACH_ITEM
    for (uint32_t i = 0; i < OWN; i++) totals[i] = look_up(probe_table, first + own + i, steps);
  } else if (variant == ACCESS_TEAM) {
    for (uint32_t i = own; i < own + OWN; i++) scan->values[i] = probe_table[i];
    team_barrier();
    EACH_ITEM
    for (uint32_t i = 0; i < OWN; i++) totals[i] = look_up(scan->values, first + own + i, steps);
  } else if (variant == PREFIX_SUM) {
    for (uint32_t step = 0; step < steps; step++) {
      for (uint32_t i = own; i < own + OWN; i++) scan->values[i] = scanned_value(first + i, step);
      team_prefix_sum(scan);
      for (uint32_t i = 0; i < OWN; i++) totals[i] += scan->values[own + i];
    }
  } else {
#pragma GCC unroll 8
    for (uint32_t read = 0; read < steps * STEP_READS; read++) {
      const bool strided = variant == ACCESS_STRIDED;
      const uint32_t *const from = array + word_index(strided, first + own, items, read, mask);
      EACH_ITEM
      for (uint32_t i = 0; i < OWN; i++) totals[i] += strided ? from[i * STRIDE] : from[i];
    }
  }
  for (uint32_t i = 0; i < OWN; i++) words[first + own + i] = totals[i];
}

enum { FILL_WORDS, FILL_DOUBLES, DAXPY, DAXPY_BLOCK = 8 * BLOCK_ITEMS, FACTOR = 3 };

// Goes through `count` elements, a multiple of DAXPY_BLOCK.
static void stream(const Device *device, int job, void *first, void *second, size_t count) {
  TIMED_KERNEL(device);
  // Each of a CPU's teams takes one long stretch.
  const size_t units = count / DAXPY_BLOCK, blocks = device_teams(device, (uint32_t)units);
#pragma omp target teams distribute LAUNCH(device, (uint32_t)blocks, 4) is_device_ptr(first, second)
  for (size_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      double *restrict const x = first, *restrict const y = second;
      const size_t start = units * block / blocks * DAXPY_BLOCK + team_thread(),
                   end = units * (block + 1) / blocks * DAXPY_BLOCK;
      if (job == DAXPY) {
        EACH_ITEM_UNROLLED
        for (size_t i = start; i < end; i += TEAM_THREADS) y[i] += FACTOR * x[i];
      } else if (job == FILL_DOUBLES) {
        EACH_ITEM
        for (size_t i = start; i < end; i += TEAM_THREADS)
          x[i] = y[i] = scramble((uint32_t)i) % 1024;
      } else {
        EACH_ITEM
        for (size_t i = start; i < end; i += TEAM_THREADS)
          ((uint32_t *)first)[i] = scramble((uint32_t)i);
      }
    }
  }
}

static rk_status open_access(BenchState *bench) {
  const rk_status status = open_words(bench);
  if (status != RK_OK || bench->variant > ACCESS_STRIDED) return status;
  ProbeMemory *const memory = bench->state;
  memory->count = array_bytes(bench) / sizeof(uint32_t);
  memory->first = pool_alloc(&bench->pool, array_bytes(bench));
  if (memory->first) stream(bench->device, FILL_WORDS, memory->first, NULL, memory->count);
  return RK_OK;
}

static rk_status run_access(BenchState *bench) {
  const Device *const device = bench->device;
  TIMED_KERNEL(device);
  const ProbeMemory *const memory = bench->state;
  const uint32_t *const array = memory->first;
  uint32_t *const words = memory->words;
  const uint32_t items = probe_items(device), blocks = block_count(items), steps = bench->steps,
                 mask = (uint32_t)memory->count - 1;
  const int variant = bench->variant;
#pragma omp target teams distribute LAUNCH(device, blocks, 4) is_device_ptr(array, words)
  for (uint32_t block = 0; block < blocks; block++) {
    TEAM_VARIABLE(Scan, scan)
#pragma omp parallel num_threads(WHOLE_TEAM)
    access_block(variant, block * BLOCK_ITEMS, items, steps, array, mask, words, &scan);
  }
  bench->work =
      (double)items * steps * (variant == PREFIX_SUM ? 1 : STEP_READS * (double)sizeof(uint32_t));
  if (variant <= ACCESS_STRIDED) bench->bytes = bench->work;
  return RK_OK;
}

static uint32_t expect(const BenchState *bench, uint32_t item) {
  const uint32_t mask = (uint32_t)((const ProbeMemory *)bench->state)->count - 1,
                 items = probe_items(bench->device);
  uint32_t total = 0;
  if (bench->variant == PREFIX_SUM) {
    for (uint32_t step = 0; step < bench->steps; step++)
      for (uint32_t i = item - item % BLOCK_ITEMS; i < item; i++) total += scanned_value(i, step);
    return total;
  }
  if (bench->variant > ACCESS_STRIDED) return look_up(probe_table, item, bench->steps);
  for (uint32_t read = 0; read < bench->steps * STEP_READS; read++)
    total += scramble(word_index(bench->variant == ACCESS_STRIDED, item, items, read, mask));
  return total;
}

static bool check_access(BenchState *bench) { return check_words(bench, expect); }

const Method access_probe = {open_access, run_access, check_access, .scales = true};

static rk_status open_daxpy(BenchState *bench) {
  const rk_status status = open_words(bench);
  if (status != RK_OK) return status;
  ProbeMemory *const memory = bench->state;
  memory->count = array_bytes(bench) / sizeof(double);
  memory->first = pool_alloc(&bench->pool, array_bytes(bench));
  memory->second = pool_alloc(&bench->pool, array_bytes(bench));
  if (!bench->pool.failed)
    stream(bench->device, FILL_DOUBLES, memory->first, memory->second, memory->count);
  return RK_OK;
}

static rk_status run_daxpy(BenchState *bench) {
  ProbeMemory *const memory = bench->state;
  for (uint32_t step = 0; step < bench->steps; step++)
    stream(bench->device, DAXPY, memory->first, memory->second, memory->count);
  memory->iterations += bench->steps;
  bench->flops = 2.0 * (double)memory->count * bench->steps;
  bench->work = bench->bytes = 3.0 * (double)array_bytes(bench) * bench->steps;
  return RK_OK;
}

static bool check_daxpy(BenchState *bench) {
  const ProbeMemory *const memory = bench->state;
  for (size_t i = 0; i < SAMPLES; i++) {
    const size_t at = i * (memory->count - 1) / (SAMPLES - 1);
    const double expected =
        (double)(scramble((uint32_t)at) % 1024) * (1 + FACTOR * memory->iterations);
    double found;
    if (!fetch_result(bench, &found, (double *)memory->second + at, sizeof found)) return false;
    if (found != expected)
      return failure(&bench->message, false, "y[%zu] is %g, not %g", at, found, expected);
  }
  return true;
}

const Method daxpy_probe = {open_daxpy, run_daxpy, check_daxpy, .scales = true};

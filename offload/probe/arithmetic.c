// Probes of arithmetic and of branches, which touch no memory.
#include "offload/platform/simt/numbers.h"
#include "offload/platform/simt/team.h"
#include "offload/probe/probe.h"

// An item has CHAINS independent dependency chains, of which eight vectors' worth are in flight.
enum { CHAINS = 128, STEP_ITERATIONS = 8, STEP_BRANCHES = 16, BRANCH_ITERATIONS = 8 };

// Defines a function that applies x = next to each of an item's chains, `iterations` times, and
// sums the results. `a` and `b` are run-time values, so that the compiler cannot fold the loop.
#define DEFINE_CHAINS(name, Number, next)                                                          \
  INLINE uint32_t name(uint32_t item, uint32_t iterations, Number a, Number b) {                   \
    enum { AT_ONCE = 8 * sizeof(Vector) / sizeof(Number) };                                        \
    uint32_t total = 0;                                                                            \
    NO_UNROLL                                                                                      \
    for (uint32_t first = 0; first < CHAINS; first += AT_ONCE) {                                   \
      Number chains[AT_ONCE];                                                                      \
      for (uint32_t i = 0; i < AT_ONCE; i++) chains[i] = (Number)(int)(item % 1024 + first + i);   \
      for (uint32_t iteration = 0; iteration < iterations; iteration++) {                          \
        PRAGMA(GCC unroll 128)                                                                     \
        for (int i = 0; i < AT_ONCE; i++) {                                                        \
          const Number x = chains[i];                                                              \
          chains[i] = next;                                                                        \
        }                                                                                          \
      }                                                                                            \
      for (int i = 0; i < AT_ONCE; i++)                                                            \
        total += (uint32_t)(int64_t)chains[i] + (uint32_t)((int64_t)chains[i] >> 32);              \
    }                                                                                              \
    return total;                                                                                  \
  }

DEFINE_CHAINS(chains_32, uint32_t, (x + a) ^ b)
DEFINE_CHAINS(chains_64, uint64_t, (x + a) ^ b)
DEFINE_CHAINS(chains_float, float, a *x + b) // whole numbers, so it is exact with or without fusing

INLINE uint32_t branch_body(uint32_t x, uint32_t iterations, int shift, uint32_t term) {
  NO_UNROLL
  for (uint32_t i = 0; i < iterations; i++) x = (x ^ x >> shift) + term;
  return x;
}

// Uniform choices are the same at every step too, so that a CPU can predict them.
INLINE uint32_t take_branches(uint32_t item, bool uniform, uint32_t steps, uint32_t iterations) {
  const uint32_t chooser = scramble(uniform ? item / BLOCK_ITEMS + 1 : item + 1);
  for (uint32_t step = 0; step < steps; step++) {
    uint32_t choices = scramble(chooser + (uniform ? 0 : step));
    for (int i = 0; i < STEP_BRANCHES; i++, choices /= 4) {
      switch (choices % 4) {
      case 0: item = branch_body(item, iterations, 3, 0x9e3779b9); break;
      case 1: item = branch_body(~item, iterations, 5, 0x7f4a7c15); break;
      case 2: item = branch_body(item * 3, iterations, 7, 0x85ebca6b); break;
      default: item = branch_body(item + 1, iterations, 11, 0xc2b2ae35);
      }
    }
  }
  return item;
}

// `one` is 1.
INLINE uint32_t compute_item(int variant, uint32_t item, uint32_t steps, uint32_t one) {
  const uint32_t iterations = steps * STEP_ITERATIONS;
  if (variant == INT32) return chains_32(item, iterations, one * 0x9e3779b9, one * 0x7f4a7c15);
  if (variant == INT64)
    return chains_64(item, iterations, one * 0x9e3779b97f4a7c15, one * 0xbf58476d1ce4e5b9);
  if (variant == FP32) return chains_float(item, iterations, (float)one, (float)(3 * one));
  return take_branches(item, variant == BRANCH_UNIFORM, steps, one * BRANCH_ITERATIONS);
}

static rk_status run_arithmetic(BenchState *bench) {
  const Device *const device = bench->device;
  TIMED_KERNEL(device);
  uint32_t *const words = ((ProbeMemory *)bench->state)->words;
  const uint32_t items = probe_items(device), blocks = block_count(items), steps = bench->steps,
                 one = steps > 0;
  const int variant = bench->variant;
#pragma omp target teams distribute LAUNCH(device, blocks, 2) is_device_ptr(words)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    EACH_ITEM
    for (uint32_t i = team_thread(); i < BLOCK_ITEMS; i += TEAM_THREADS)
      words[block * BLOCK_ITEMS + i] = compute_item(variant, block * BLOCK_ITEMS + i, steps, one);
  }
  bench->work =
      (double)items * steps * (variant <= FP32 ? 2 * CHAINS * STEP_ITERATIONS : STEP_BRANCHES);
  if (variant == FP32) bench->flops = bench->work;
  return RK_OK;
}

static uint32_t expect(const BenchState *bench, uint32_t item) {
  return compute_item(bench->variant, item, bench->steps, 1);
}

static bool check_arithmetic(BenchState *bench) { return check_words(bench, expect); }

const Method arithmetic_probe = {open_words, run_arithmetic, check_arithmetic, .scales = true};

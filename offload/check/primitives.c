// Memory, launches, teams, lanes and bits.
#include <string.h>

#include "offload/check/checks.h"
#include "offload/platform/simt/bits.h"
#include "offload/platform/simt/scan.h"

enum { BLOCKS = 37, ITEMS = BLOCKS * BLOCK_ITEMS };

#define LAUNCHER(name)                                                                             \
  static void name(Check *check, void *memory, const void *context __attribute__((unused)))

static void fill(Check *check, uint32_t words[ITEMS], int limit) {
  for (int i = 0; i < ITEMS; i++) words[i] = random_below(&check->random, limit);
}

LAUNCHER(zero_the_middle) {
  expect(check, "address modulo 64", 0, (uintptr_t)memory % 64, 0);
  device_zero(check->on, (uint32_t *)memory + 1, (ITEMS - 2) * sizeof(uint32_t));
}

void check_memory(Check *check) {
  uint32_t *const words = transfer_alloc(check->on, ITEMS * sizeof *words);
  check->failed |= !words;
  if (!words) return;
  memset(words, 1, ITEMS * sizeof *words);
  if (round_trip(check, words, ITEMS * sizeof *words, zero_the_middle, NULL))
    for (int i = 0; i < ITEMS; i++)
      expect(check, "word", i, words[i], i == 0 || i == ITEMS - 1 ? 0x01010101 : 0);
  transfer_free(check->on, words);
}

LAUNCHER(visit) {
  const Device *const on = check->on;
  uint32_t *const words = memory;
#pragma omp target teams distribute LAUNCH(on, BLOCKS, 4) is_device_ptr(words)
  for (uint32_t block = 0; block < BLOCKS; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int i = team_thread(); i < block_length(block, ITEMS - 5); i += TEAM_THREADS)
      atomic_add_32(&words[block * BLOCK_ITEMS + i], omp_is_initial_device() ? 1 : 100);
  }
}

void check_launch(Check *check) {
  uint32_t words[ITEMS] = {0};
  if (!round_trip(check, words, sizeof words, visit, NULL)) return;
  for (int i = 0; i < ITEMS; i++)
    expect(check, "visits (1 on the host, 100 on a device)", i, words[i],
           i >= ITEMS - 5        ? 0
           : check->on->offloads ? 100
                                 : 1);
}

typedef uint32_t BlockWords[BLOCK_ITEMS];

// Each round, every thread reads what another wrote.
INLINE void reverse_often(uint32_t *words, BlockWords mirror) {
  for (int round = 0; round < 9; round++) {
    for (int i = team_thread(); i < BLOCK_ITEMS; i += TEAM_THREADS) mirror[i] = words[i] + 1;
    team_barrier();
    for (int i = team_thread(); i < BLOCK_ITEMS; i += TEAM_THREADS)
      words[i] = mirror[BLOCK_ITEMS - 1 - i];
    team_barrier();
  }
}

LAUNCHER(reverse) {
  const Device *const on = check->on;
  uint32_t *const words = memory;
#pragma omp target teams distribute LAUNCH(on, BLOCKS, 4) is_device_ptr(words)
  for (size_t block = 0; block < BLOCKS; block++) {
    TEAM_VARIABLE(BlockWords, mirror)
#pragma omp parallel num_threads(WHOLE_TEAM)
    reverse_often(words + block * BLOCK_ITEMS, mirror);
  }
}

void check_barrier(Check *check) {
  uint32_t before[ITEMS], after[ITEMS];
  fill(check, before, 1 << 30);
  memcpy(after, before, sizeof after);
  if (!round_trip(check, after, sizeof after, reverse, NULL)) return;
  for (int i = 0; i < ITEMS; i++)
    expect(check, "word passed through team memory", i, after[i],
           before[i ^ (BLOCK_ITEMS - 1)] + 9);
}

// Every item adds to both totals, and tries to claim the slot of its place in its block.
typedef struct {
  uint64_t wide, bits, slots[BLOCK_ITEMS];
  uint32_t claims;
  uint32_t greatest;
  uint32_t swapped[BLOCK_ITEMS]; // counters that only compare and swap raises
} AtomicCounters;

LAUNCHER(contend) {
  const Device *const on = check->on;
  AtomicCounters *const counters = memory;
#pragma omp target teams distribute LAUNCH(on, BLOCKS, 4) is_device_ptr(counters)
  for (uint32_t block = 0; block < BLOCKS; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int i = team_thread(); i < BLOCK_ITEMS; i += TEAM_THREADS) {
      atomic_add_64(&counters->wide, UINT32_MAX);
      atomic_or_64(&counters->bits, (uint64_t)1 << i % 32 * 2);
      atomic_max_32(&counters->greatest, (block * BLOCK_ITEMS + i + ITEMS / 2) % ITEMS);
      atomic_add_32(&counters->claims,
                    atomic_store_if_zero_64(&counters->slots[i], block + 1) ? 1 : 1 << 16);
      for (uint32_t expected = 0, held;
           (held = atomic_compare_swap_32(&counters->swapped[i], expected, expected + 1)) !=
           expected;)
        expected = held;
    }
  }
}

void check_atomics(Check *check) {
  AtomicCounters counters = {0};
  if (!round_trip(check, &counters, sizeof counters, contend, NULL)) return;
  expect(check, "64-bit total", 0, counters.wide, (uint64_t)ITEMS * UINT32_MAX);
  expect(check, "union of bits", 0, counters.bits, 0x5555555555555555);
  expect(check, "greatest", 0, counters.greatest, ITEMS - 1);
  expect(check, "claims won", 0, counters.claims >> 16, BLOCK_ITEMS);
  expect(check, "claims lost", 0, counters.claims & 0xffff, ITEMS - BLOCK_ITEMS);
  for (int i = 0; i < BLOCK_ITEMS; i++) expect(check, "swaps", i, counters.swapped[i], BLOCKS);
}

typedef struct {
  uint32_t value, next, prefix;
  float sum, largest;
  uint32_t total;
  uint64_t greatest;
} LaneCase;

// Keeps the order of numbers, and makes many of their upper halves equal.
INLINE uint64_t spread(uint32_t value) { return (uint64_t)value << 24; }

LAUNCHER(exchange) {
  const Device *const on = check->on;
  LaneCase *const cases = memory;
#pragma omp target teams distribute LAUNCH(on, 1, 4) is_device_ptr(cases)
  for (int block = 0; block < 1; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int i = team_thread(); i < BLOCK_ITEMS; i += TEAM_THREADS) {
      const uint32_t value = cases[i].value;
      cases[i] = (LaneCase){value,
                            shuffle(value, (lane_index() + 1) % LANES),
                            warp_prefix_sum(value),
                            warp_sum((float)value),
                            warp_max((float)value),
                            warp_sum_32(value),
                            warp_max_64(spread(value))};
    }
  }
}

void check_lanes(Check *check) {
  const int lanes = check->on->lanes;
  LaneCase cases[BLOCK_ITEMS];
  for (int i = 0; i < BLOCK_ITEMS; i++) cases[i] = (LaneCase){random_below(&check->random, 1000)};
  if (!round_trip(check, cases, sizeof cases, exchange, NULL)) return;
  for (int i = 0; i < BLOCK_ITEMS; i++) {
    const int first = i - i % lanes;
    uint32_t prefix = 0, sum = 0, largest = 0;
    for (int j = first; j < first + lanes; j++) {
      prefix += j <= i ? cases[j].value : 0;
      sum += cases[j].value;
      if (cases[j].value > largest) largest = cases[j].value;
    }
    expect(check, "shuffle", i, cases[i].next, cases[first + (i + 1) % lanes].value);
    expect(check, "warp_prefix_sum", i, cases[i].prefix, prefix);
    expect(check, "warp_sum_32", i, cases[i].total, sum);
    expect(check, "warp_max_64", i, cases[i].greatest, spread(largest));
    expect_real(check, "warp_sum", i, cases[i].sum, sum, 0);
    expect_real(check, "warp_max", i, cases[i].largest, largest, 0);
  }
}

INLINE void reserve_block(uint32_t *words, uint32_t *used, Scan *scan) {
  for (int i = team_thread(); i < BLOCK_ITEMS; i += TEAM_THREADS) scan->values[i] = words[i];
  team_reserve(scan, used);
  for (int i = team_thread(); i < BLOCK_ITEMS; i += TEAM_THREADS)
    words[i] = scan->base + scan->values[i];
}

LAUNCHER(reserve_ranges) {
  const Device *const on = check->on;
  uint32_t *const words = memory;
#pragma omp target teams distribute LAUNCH(on, BLOCKS, 4) is_device_ptr(words)
  for (size_t block = 0; block < BLOCKS; block++) {
    TEAM_VARIABLE(Scan, scan)
#pragma omp parallel num_threads(WHOLE_TEAM)
    reserve_block(words + block * BLOCK_ITEMS, words + ITEMS, &scan);
  }
}

// The prefix sums must share out an array with no gap or overlap.
void check_scan(Check *check) {
  enum { MOST = 8 };
  uint32_t sizes[ITEMS + 1] = {0}, starts[ITEMS + 1], total = 0;
  fill(check, sizes, MOST);
  memcpy(starts, sizes, sizeof starts);
  if (!round_trip(check, starts, sizeof starts, reserve_ranges, NULL)) return;
  unsigned char owners[ITEMS * MOST] = {0};
  for (int i = 0; i < ITEMS; total += sizes[i++]) {
    if (i % BLOCK_ITEMS > 0)
      expect(check, "prefix sum", i, starts[i], starts[i - 1] + sizes[i - 1]);
    for (size_t at = starts[i]; at < (size_t)starts[i] + sizes[i] && at < sizeof owners; at++)
      owners[at]++;
  }
  expect(check, "total", 0, starts[ITEMS], total);
  for (uint32_t at = 0; at < total; at++)
    expect(check, "owners of an output", (int)at, owners[at], 1);
}

typedef struct {
  uint64_t word, reversed, rebuilt, by_bits;
  int count, lowest, highest;
} BitCase;

LAUNCHER(run_bit_operations) {
  const Device *const on = check->on;
  BitCase *const cases = memory;
#pragma omp target teams distribute LAUNCH(on, 1, 4) is_device_ptr(cases)
  for (int block = 0; block < 1; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int i = team_thread(); i < BLOCK_ITEMS; i += TEAM_THREADS) {
      const uint64_t word = cases[i].word;
      uint64_t rebuilt = 0;
      for (uint64_t rest = word; rest;) rebuilt += 1ULL << take_bit(&rest);
      uint64_t by_bits = 0;
      for (int at = 0; at < 64; at++) by_bits += (uint64_t)bit_at(word, at) << only_bit(1ULL << at);
      cases[i] = (BitCase){word,
                           reverse_bytes(word),
                           rebuilt,
                           by_bits,
                           count_bits(word),
                           lowest_bit(word),
                           highest_bit(word)};
    }
  }
}

void check_bits(Check *check) {
  BitCase cases[BLOCK_ITEMS];
  for (int i = 0; i < BLOCK_ITEMS; i++)
    cases[i] = (BitCase){1ULL << i % 64 | (i < 64 ? 0 : random_next(&check->random) >> i % 61)};
  if (!round_trip(check, cases, sizeof cases, run_bit_operations, NULL)) return;
  for (int i = 0; i < BLOCK_ITEMS; i++) {
    BitCase wanted = {cases[i].word};
    for (int bit = 0; bit < 64; bit++) {
      if (!(wanted.word >> bit & 1)) continue;
      if (wanted.count++ == 0) wanted.lowest = bit;
      wanted.highest = bit;
      wanted.reversed |= 1ULL << (bit ^ 56);
    }
    expect(check, "count_bits", i, cases[i].count, wanted.count);
    expect(check, "lowest_bit", i, cases[i].lowest, wanted.lowest);
    expect(check, "highest_bit", i, cases[i].highest, wanted.highest);
    expect(check, "reverse_bytes", i, cases[i].reversed, wanted.reversed);
    expect(check, "bit_at and only_bit", i, cases[i].by_bits, wanted.word);
    expect(check, "take_bit", i, cases[i].rebuilt, wanted.word);
  }
}

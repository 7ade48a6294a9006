// Each primitive alone. A failure here points at the toolchain or the platform layer, not at chess.
#include "offload/backend.h"
#include "offload/platform/bits.h"
#include "offload/platform/matrix.h"
#include "offload/platform/scan.h"
#include "src/base/random.h"
#include "tests/support.h"

enum { BLOCKS = 37, ITEMS = BLOCKS * BLOCK_ITEMS };

static void *copy_to(const Device *on, const void *bytes, size_t length) {
  void *const memory = device_alloc(on, length);
  assert_true(memory && device_upload(on, memory, bytes, length));
  return memory;
}

static void take_back(const Device *on, void *bytes, void *memory, size_t length) {
  assert_true(device_download(on, bytes, memory, length));
  device_free(on, memory);
}

static void fill(uint32_t words[ITEMS], int limit) {
  Random random = {7};
  for (int i = 0; i < ITEMS; i++) words[i] = random_below(&random, limit);
}

TEST(memory_is_aligned_and_zeroed_exactly) {
  FOR_KERNEL_BACKENDS (backend) {
    const Device *const on = device_of(backend);
    uint32_t words[ITEMS];
    memset(words, 0xff, sizeof words);
    uint32_t *const shared = copy_to(on, words, sizeof words);
    assert_int_equal((uintptr_t)shared % 64, 0);
    device_zero(on, shared + 1, (ITEMS - 2) * sizeof *shared);
    uint32_t *const back = transfer_alloc(on, sizeof words);
    take_back(on, back, shared, sizeof words);
    for (int i = 0; i < ITEMS; i++)
      assert_int_equal(back[i], i == 0 || i == ITEMS - 1 ? UINT32_MAX : 0);
    transfer_free(on, back);
  }
}

TEST(a_launch_visits_each_item_once_in_the_right_place) {
  FOR_KERNEL_BACKENDS (backend) {
    const Device *const on = device_of(backend);
    uint32_t words[ITEMS] = {0};
    uint32_t *const shared = copy_to(on, words, sizeof words);
#pragma omp target teams distribute LAUNCH(on, BLOCKS, 4) is_device_ptr(shared)
    for (uint32_t block = 0; block < BLOCKS; block++) {
#pragma omp parallel num_threads(TEAM_THREADS)
      for (int i = team_thread(); i < block_length(block, ITEMS - 5); i += TEAM_THREADS)
        atomic_add_32(&shared[block * BLOCK_ITEMS + i], omp_is_initial_device() ? 1 : 100);
    }
    take_back(on, words, shared, sizeof words);
    for (int i = 0; i < ITEMS; i++)
      assert_int_equal(words[i], i >= ITEMS - 5 ? 0 : backend == host ? 1 : 100);
  }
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

TEST(team_memory_is_shared_across_a_barrier) {
  FOR_KERNEL_BACKENDS (backend) {
    const Device *const on = device_of(backend);
    uint32_t before[ITEMS], after[ITEMS];
    fill(before, 1 << 30);
    uint32_t *const shared = copy_to(on, before, sizeof before);
#pragma omp target teams distribute LAUNCH(on, BLOCKS, 4) is_device_ptr(shared)
    for (size_t block = 0; block < BLOCKS; block++) {
      TEAM_VARIABLE(BlockWords, mirror)
#pragma omp parallel num_threads(TEAM_THREADS)
      reverse_often(shared + block * BLOCK_ITEMS, mirror);
    }
    take_back(on, after, shared, sizeof after);
    for (int i = 0; i < ITEMS; i++) assert_int_equal(after[i], before[i ^ (BLOCK_ITEMS - 1)] + 9);
  }
}

typedef struct {
  uint32_t value, next, prefix;
  float sum, largest;
} LaneCase;

TEST(lanes_exchange_and_reduce) {
  FOR_KERNEL_BACKENDS (backend) {
    const Device *const on = device_of(backend);
    LaneCase cases[BLOCK_ITEMS];
    for (int i = 0; i < BLOCK_ITEMS; i++) cases[i] = (LaneCase){i * 37 % 101};
    LaneCase *const shared = copy_to(on, cases, sizeof cases);
#pragma omp target teams distribute LAUNCH(on, 1, 4) is_device_ptr(shared)
    for (int block = 0; block < 1; block++) {
#pragma omp parallel num_threads(TEAM_THREADS)
      for (int i = team_thread(); i < BLOCK_ITEMS; i += TEAM_THREADS) {
        const uint32_t value = shared[i].value;
        shared[i] =
            (LaneCase){value, lane_read(value, (lane_index() + 1) % LANES), lane_prefix_sum(value),
                       lane_sum((float)value), lane_max((float)value)};
      }
    }
    take_back(on, cases, shared, sizeof cases);
    for (int i = 0; i < BLOCK_ITEMS; i++) {
      const int first = i - i % on->lanes;
      uint32_t prefix = 0, sum = 0, largest = 0;
      for (int j = first; j < first + on->lanes; j++) {
        prefix += j <= i ? cases[j].value : 0;
        sum += cases[j].value;
        if (cases[j].value > largest) largest = cases[j].value;
      }
      assert_int_equal(cases[i].next, cases[first + (i + 1) % on->lanes].value);
      assert_int_equal(cases[i].prefix, prefix);
      assert_int_equal(cases[i].sum, sum);
      assert_int_equal(cases[i].largest, largest);
    }
  }
}

INLINE void reserve_block(uint32_t *words, uint32_t *used, Scan *scan) {
  for (int i = team_thread(); i < BLOCK_ITEMS; i += TEAM_THREADS) scan->values[i] = words[i];
  team_reserve(scan, used);
  for (int i = team_thread(); i < BLOCK_ITEMS; i += TEAM_THREADS)
    words[i] = scan->base + scan->values[i];
}

TEST(prefix_sums_share_out_an_array_with_no_gap_or_overlap) {
  FOR_KERNEL_BACKENDS (backend) {
    const Device *const on = device_of(backend);
    uint32_t sizes[ITEMS + 1] = {0}, starts[ITEMS + 1];
    fill(sizes, 8);
    uint32_t *const shared = copy_to(on, sizes, sizeof sizes);
#pragma omp target teams distribute LAUNCH(on, BLOCKS, 4) is_device_ptr(shared)
    for (size_t block = 0; block < BLOCKS; block++) {
      TEAM_VARIABLE(Scan, scan)
#pragma omp parallel num_threads(TEAM_THREADS)
      reserve_block(shared + block * BLOCK_ITEMS, shared + ITEMS, &scan);
    }
    take_back(on, starts, shared, sizeof starts);
    bool taken[ITEMS * 8] = {0};
    uint32_t total = 0;
    for (int i = 0; i < ITEMS; total += sizes[i++]) {
      if (i % BLOCK_ITEMS > 0) assert_int_equal(starts[i], starts[i - 1] + sizes[i - 1]);
      for (uint32_t at = starts[i]; at < starts[i] + sizes[i]; at++) {
        assert_true(at < starts[ITEMS] && !taken[at]);
        taken[at] = true;
      }
    }
    assert_int_equal(starts[ITEMS], total);
  }
}

typedef struct {
  uint64_t word, reversed, rebuilt;
  int count, lowest, highest;
} BitCase;

TEST(bit_operations_agree_with_loops) {
  FOR_KERNEL_BACKENDS (backend) {
    const Device *const on = device_of(backend);
    BitCase cases[BLOCK_ITEMS];
    Random random = {3};
    for (int i = 0; i < BLOCK_ITEMS; i++)
      cases[i] = (BitCase){1ULL << i % 64 | (i < 64 ? 0 : random_next(&random) >> i % 61)};
    BitCase *const shared = copy_to(on, cases, sizeof cases);
#pragma omp target teams distribute LAUNCH(on, 1, 4) is_device_ptr(shared)
    for (int block = 0; block < 1; block++) {
#pragma omp parallel num_threads(TEAM_THREADS)
      for (int i = team_thread(); i < BLOCK_ITEMS; i += TEAM_THREADS) {
        const uint64_t word = shared[i].word;
        uint64_t rebuilt = 0;
        for (uint64_t rest = word; rest;) rebuilt += 1ULL << take_bit(&rest);
        shared[i] = (BitCase){word,
                              reverse_bytes(word),
                              rebuilt,
                              count_bits(word),
                              lowest_bit(word),
                              highest_bit(word)};
      }
    }
    take_back(on, cases, shared, sizeof cases);
    for (const BitCase *c = cases; c < cases + BLOCK_ITEMS; c++) {
      int count = 0;
      for (int i = 0; i < 64; i++) {
        count += (int)(c->word >> i & 1);
        assert_int_equal(c->reversed >> (i ^ 56) & 1, c->word >> i & 1);
      }
      assert_int_equal(c->count, count);
      assert_int_equal(c->rebuilt, c->word);
      assert_int_equal(c->word >> c->highest, 1);
      assert_int_equal(c->word << (63 - c->lowest), 1ULL << 63);
    }
  }
}

// Small whole numbers, so that every precision and order of summing is exact.
INLINE int input_at(int row, int k) { return (row * 7 + k * 13 + row * k % 5) % 9 - 4; }
INLINE int weight_at(int k, int column) { return (k * 5 + column * 11 + k * column % 7) % 7 - 3; }

typedef struct {
  float *sums;
  int rows, width;
} Output;

INLINE void keep_sums(const void *context, int row, int column, Run *sums, int count) {
  const Output *const output = context;
  UNROLL
  for (int i = 0; i < count; i++, column += SINK_STRIDE)
    if (row < output->rows && column < output->width)
      store_run(output->sums, (size_t)row * output->width + column, false, sums[i]);
}

typedef union {
  PartsStage floats;
  HalfStage halves;
} EitherStage;

static void multiply(const Device *on, Product shape, bool half, float *sums) {
  const int rows = shape.rows, depth = shape.depth, width = shape.width, taps = shape.taps;
  const size_t weight_bytes = matrix_weight_bytes(depth, width, taps, on->matrix.blocking[half]);
  void *const input = device_alloc(on, sizeof(float) * rows * depth);
  void *const weights = device_alloc(on, weight_bytes);
  float *const biases = device_alloc(on, sizeof(float) * width);
  device_zero(on, weights, weight_bytes);
  device_zero(on, biases, sizeof(float) * width);
#pragma omp target teams distribute LAUNCH(on, 1, 4) is_device_ptr(input, weights)
  for (int block = 0; block < 1; block++) {
#pragma omp parallel num_threads(TEAM_THREADS)
    {
      for (int at = team_thread() * RUN; at < rows * depth; at += TEAM_THREADS * RUN) {
        Run run = {0};
        for (int i = 0; i < RUN; i++) run[i] = (float)input_at(at / depth, at % depth + i);
        store_run(input, at, half, run);
      }
      for (int at = team_thread(); at < taps * depth * width; at += TEAM_THREADS) {
        const WeightPlace place = {taps, depth, at / width / depth, at / width % depth, at % width};
        matrix_store_weight(weights, half, place, (float)weight_at(at / width, at % width));
      }
    }
  }
  const int teams = matrix_teams(rows, width, on->matrix.blocking[half]);
#pragma omp target teams distribute LAUNCH(on, teams, 1) is_device_ptr(input, weights, biases, sums)
  for (int team = 0; team < teams; team++) {
    TEAM_VARIABLE(EitherStage, stage)
#pragma omp parallel num_threads(TEAM_THREADS)
    {
      const Product product = {input, weights, rows, depth, width, taps, .biases = biases};
      const Output output = {sums, rows, width};
      if (half)
        matrix_product(&product, true, team, teams, &stage, keep_sums, &output);
      else
        matrix_product(&product, false, team, teams, &stage, keep_sums, &output);
    }
  }
  device_free(on, input);
  device_free(on, weights);
  device_free(on, biases);
}

static int expected_sum(Product shape, int row, int column) {
  int sum = 0;
  for (int tap = 0; tap < shape.taps; tap++) {
    const int up = shape.taps == 1 ? 0 : tap / 3 - 1, right = shape.taps == 1 ? 0 : tap % 3 - 1;
    const int rank = row / 8 % 8 + up, file = row % 8 + right;
    if (rank < 0 || rank > 7 || file < 0 || file > 7) continue;
    for (int k = 0; k < shape.depth; k++)
      sum += input_at(row + 8 * up + right, k) * weight_at(tap * shape.depth + k, column);
  }
  return sum;
}

TEST(the_matrix_product_is_exact_at_awkward_shapes) {
  static const Product shapes[] = {{.rows = 1, 32, 32, 1},
                                   {.rows = 301, 160, 96, 1},
                                   {.rows = 64, 32, 64, 9},
                                   {.rows = 320, 96, 160, 9}};
  enum { GUARD = 4096 };
  static float sums[320 * 160 + GUARD];
  FOR_KERNEL_BACKENDS (backend) {
    for (size_t i = 0; i < 2 * LENGTH(shapes); i++) {
      const Product shape = shapes[i / 2];
      const int count = shape.rows * shape.width;
      for (size_t at = 0; at < LENGTH(sums); at++) sums[at] = 0.5F;
      float *const shared = copy_to(device_of(backend), sums, sizeof sums);
      multiply(device_of(backend), shape, i % 2, shared);
      take_back(device_of(backend), sums, shared, sizeof sums);
      for (int at = 0; at < count + GUARD; at++) {
        const float expected =
            at < count ? (float)expected_sum(shape, at / shape.width, at % shape.width) : 0.5F;
        if (sums[at] != expected)
          fail_msg("%s, case %zu, sum %d: %g, not %g", backend->name, i, at, sums[at], expected);
      }
    }
  }
}

int platform_tests(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(memory_is_aligned_and_zeroed_exactly),
      cmocka_unit_test(a_launch_visits_each_item_once_in_the_right_place),
      cmocka_unit_test(team_memory_is_shared_across_a_barrier),
      cmocka_unit_test(lanes_exchange_and_reduce),
      cmocka_unit_test(prefix_sums_share_out_an_array_with_no_gap_or_overlap),
      cmocka_unit_test(bit_operations_agree_with_loops),
      cmocka_unit_test(the_matrix_product_is_exact_at_awkward_shapes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

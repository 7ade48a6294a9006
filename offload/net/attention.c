// The parts of an encoder that are not layers: attention and the layer norm.
#include "offload/net/kernels.h"
#include "offload/platform/lanes.h"
#include "offload/platform/numbers.h"

// A head's channels are taken a slice at a time. The padding spreads columns over the memory banks.
enum { SLICE = 32, PITCH = 64 + (RUN == 8 ? 4 : RUN), ROW_RUNS = 64 / RUN };

// Lives in team memory.
typedef struct {
  _Alignas(64) float scores[64 * PITCH]; // [looking square][seen square]
  union {
    struct {
      float queries[SLICE * PITCH], keys[SLICE * PITCH]; // [channel][square]
    };
    float values[64 * SLICE]; // [square][channel]
  };
} HeadStage;

// One head of one position. Its numbers are at first + square * width + channel.
typedef struct {
  size_t first;
  int width, depth;
  bool half;
} HeadPlace;

// Zeros past the head's last channel.
INLINE Run head_run(const void *array, HeadPlace head, int square, int channel) {
  const size_t index = head.first + (size_t)square * head.width + channel;
  if (head.depth % RUN == 0 && channel < head.depth) return load_run(array, index, head.half);
  Run run = {0};
  for (int i = 0; i < RUN; i++)
    if (channel + i < head.depth) run[i] = load_number(array, index + i, head.half);
  return run;
}

// A thread owns the same scores throughout: one run of each of two rows.
INLINE void score_slice(HeadStage *stage) {
  for (int item = team_thread(); item < 32 * ROW_RUNS; item += TEAM_THREADS) {
    const int row = item / ROW_RUNS * 2, column = item % ROW_RUNS * RUN;
    Run sums[2] = {load_staged(&stage->scores[row * PITCH + column]),
                   load_staged(&stage->scores[(row + 1) * PITCH + column])};
#pragma GCC unroll 8
    for (int k = 0; k < SLICE; k++) {
      const Run keys = load_staged(&stage->keys[k * PITCH + column]);
      for (int i = 0; i < 2; i++) sums[i] += stage->queries[k * PITCH + row + i] * keys;
    }
    for (int i = 0; i < 2; i++) store_staged(&stage->scores[(row + i) * PITCH + column], sums[i]);
  }
}

// A warp takes a row.
INLINE void take_softmax(HeadStage *stage) {
  for (int row = warp_index(); row < 64; row += WARPS) {
    float *const scores = &stage->scores[row * PITCH], largest = -INFINITY, total = 0;
    for (int i = lane_index(); i < 64; i += LANES)
      largest = scores[i] > largest ? scores[i] : largest;
    largest = lane_max(largest);
    for (int i = lane_index(); i < 64; i += LANES)
      total += scores[i] = exponential(scores[i] - largest);
    const float scale = quotient(1, lane_sum(total));
    for (int i = lane_index(); i < 64; i += LANES) scores[i] *= scale;
  }
}

INLINE void mix_slice(const HeadStage *stage, HeadPlace head, int first, void *output) {
  for (int item = team_thread(); item < 64 * SLICE / RUN; item += TEAM_THREADS) {
    const int row = item / (SLICE / RUN), channel = item % (SLICE / RUN) * RUN;
    const size_t index = head.first + (size_t)row * head.width + first + channel;
    Run sum = {0};
#pragma GCC unroll 8
    for (int seen = 0; seen < 64; seen++)
      sum +=
          stage->scores[row * PITCH + seen] * load_staged(&stage->values[seen * SLICE + channel]);
    if (head.depth % RUN == 0 && first + channel < head.depth)
      store_run(output, index, head.half, sum);
    else
      for (int i = 0; i < RUN; i++)
        if (first + channel + i < head.depth) store_number(output, index + i, head.half, sum[i]);
  }
}

INLINE void attend_head(HeadPlace head, float scale, void *queries, const void *keys,
                        const void *values, const void *smolgen, size_t smolgen_first,
                        HeadStage *stage) {
  for (int at = team_thread() * RUN; at < 64 * 64; at += TEAM_THREADS * RUN)
    store_staged(&stage->scores[at / 64 * PITCH + at % 64],
                 smolgen ? load_run(smolgen, smolgen_first + at, head.half) : (Run){0});
  for (int first = 0; first < head.depth; first += SLICE) {
    for (int item = team_thread(); item < 64 * SLICE / RUN; item += TEAM_THREADS) {
      const int square = item % 64, k = item / 64 * RUN;
      const Run query = scale * head_run(queries, head, square, first + k);
      const Run key = head_run(keys, head, square, first + k);
      for (int i = 0; i < RUN; i++) {
        stage->queries[(k + i) * PITCH + square] = query[i];
        stage->keys[(k + i) * PITCH + square] = key[i];
      }
    }
    team_barrier();
    score_slice(stage);
    team_barrier();
  }
  take_softmax(stage);
  for (int first = 0; first < head.depth; first += SLICE) {
    for (int at = team_thread() * RUN; at < 64 * SLICE; at += TEAM_THREADS * RUN)
      store_staged(&stage->values[at], head_run(values, head, at / SLICE, first + at % SLICE));
    team_barrier();
    mix_slice(stage, head, first, queries);
    team_barrier();
  }
}

void attend(const Device *device, AttentionShape shape, uint32_t count, bool half, void *queries,
            const void *keys, const void *values, const void *smolgen) {
  const int heads = shape.heads, depth = shape.depth, width = shape.width;
  const float scale = 1 / sqrtf((float)depth);
  const uint32_t blocks = count * heads;
#pragma omp target teams distribute LAUNCH(device, blocks, 4)                                      \
    is_device_ptr(queries, keys, values, smolgen)
  for (uint32_t block = 0; block < blocks; block++) {
    TEAM_VARIABLE(HeadStage, stage)
#pragma omp parallel num_threads(TEAM_THREADS)
    {
      const size_t first = (size_t)(block / heads) * 64 * width + block % heads * depth;
      attend_head((HeadPlace){first, width, depth, half}, scale, queries, keys, values, smolgen,
                  (size_t)block * 64 * 64, &stage);
    }
  }
}

// A warp takes a row.
INLINE void normalise_row(PackedNorm norm, size_t row, bool half, void *values) {
  const size_t first = row * norm.width;
  const float *const present = norm.numbers, *const gammas = present + norm.width;
  const float *const betas = gammas + norm.width, *const gates = betas + norm.width;
  float mean = 0, scale = 1;
  if (norm.count > 0) {
    Run sum = {0}, squares = {0};
    for (int at = lane_index() * RUN; at < norm.width; at += LANES * RUN)
      sum += load_run(values, first + at, half) * load_run(present, at, false);
    mean = lane_sum(run_total(sum)) / (float)norm.count;
    for (int at = lane_index() * RUN; at < norm.width; at += LANES * RUN) {
      const Run gap = (load_run(values, first + at, half) - mean) * load_run(present, at, false);
      squares += gap * gap;
    }
    scale = 1 / square_root(lane_sum(run_total(squares)) / (float)norm.count + norm.epsilon);
  }
  for (int at = lane_index() * RUN; at < norm.width; at += LANES * RUN) {
    Run run = (load_run(values, first + at, half) - mean) * scale * load_run(gammas, at, false) +
              load_run(betas, at, false);
    const size_t gate = row % 64 * 2 * norm.width + at;
    if (norm.gated)
      run = run * load_run(gates, gate, false) + load_run(gates, gate + norm.width, false);
    store_run(values, first + at, half, run);
  }
}

void normalise(const Device *device, const PackedNorm *norm, int rows, bool half, void *values) {
  enum { ROWS = 16 }; // for each team
  float *const numbers = norm->numbers;
  const int width = norm->width, count = norm->count, blocks = (rows + ROWS - 1) / ROWS;
  const float epsilon = norm->epsilon;
  const bool gated = norm->gated;
#pragma omp target teams distribute LAUNCH(device, blocks, 4) is_device_ptr(numbers, values)
  for (int block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(TEAM_THREADS)
    for (int row = block * ROWS + warp_index(); row < rows && row / ROWS == block; row += WARPS)
      normalise_row((PackedNorm){numbers, width, count, epsilon, gated}, row, half, values);
  }
}

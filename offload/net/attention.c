// An encoder's attention: each head of each position is one chain of products.
#include "offload/net/kernels.h"
#include "offload/platform/chain.h"

#ifndef X_ATTEND
#define X_ATTEND 2
#endif
typedef struct {
  const void *smolgen;
  size_t first; // of this head's scores there
  float scale;
  bool half;
} Softmax;

INLINE void take_softmax(const void *context, int row, Run scores[QUAD_RUNS]) {
  const Softmax *const softmax = context;
  float largest = -INFINITY;
  UNROLL
  for (int run = 0; run < QUAD_RUNS; run++) {
    scores[run] *= softmax->scale;
    if (softmax->smolgen)
      scores[run] += load_run(softmax->smolgen, softmax->first + (row * 64 + score_column(run)),
                              softmax->half);
    for (int i = 0; i < RUN; i++) largest = scores[run][i] > largest ? scores[run][i] : largest;
  }
  largest = quad_max(largest);
  Run totals = {0};
  UNROLL
  for (int run = 0; run < QUAD_RUNS; run++) {
    for (int i = 0; i < RUN; i++) scores[run][i] = exponential(scores[run][i] - largest);
    totals += scores[run];
  }
  const float share = quotient(1, quad_sum(run_total(totals)));
  for (int run = 0; run < QUAD_RUNS; run++) scores[run] *= share;
}

INLINE void attend_heads(AttentionShape shape, uint32_t first, uint32_t total, Softmax softmax,
                         bool half, void *inputs, ChainStage *stage) {
  const int width = shape.width, pitch = 3 * width;
  softmax.half = half;
  NO_UNROLL
  for (uint32_t number = first; number < total && number < first + TEAM_CHAINS; number++) {
    const size_t query =
        (size_t)(number / shape.heads) * 64 * pitch + number % shape.heads * shape.depth;
    const Chain chain = {{inputs, query, pitch},
                         {inputs, query + width, pitch},
                         {inputs, query + 2 * width, pitch},
                         {inputs, query, pitch},
                         shape.depth};
    softmax.first = (size_t)number * 64 * 64;
    multiply_chain(&chain, (int)(number - first), half, stage, take_softmax, &softmax);
  }
}

void attend(const Device *device, AttentionShape shape, uint32_t count, bool half, void *inputs,
            const void *smolgen) {
  const int heads = shape.heads, depth = shape.depth, width = shape.width;
  const float scale = 1 / sqrtf((float)depth);
  const uint32_t total = count * heads, blocks = (total + TEAM_CHAINS - 1) / TEAM_CHAINS;
#pragma omp target teams distribute LAUNCH(device, blocks, X_ATTEND) is_device_ptr(inputs, smolgen)
  for (uint32_t block = 0; block < blocks; block++) {
    TEAM_VARIABLE(ChainStage, stage)
#pragma omp parallel num_threads(TEAM_THREADS)
    {
      const AttentionShape each = {heads, depth, width};
      const Softmax softmax = {smolgen, .scale = scale};
      if (half)
        attend_heads(each, block * TEAM_CHAINS, total, softmax, true, inputs, &stage);
      else
        attend_heads(each, block * TEAM_CHAINS, total, softmax, false, inputs, &stage);
    }
  }
}

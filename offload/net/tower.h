// The fused tower: a whole residual network in one kernel, from the input planes to the heads'
// convolutions. A team takes up to BLOCK_BOARDS positions. Their activations stay in team memory,
// in two buffers, and only the weights come from device memory.
//
// Each layer is an implicit GEMM from one buffer into accumulators (gemm/resident.h), an epilogue
// from there into the other buffer (tower_epilogue.h), and a barrier. A residual block goes from
// BODY_BUFFER to WORK_BUFFER and back, so its input is still in place for the skip connection.
//
// With int8 there are three launches, which pass the body on through device memory: the input layer
// in fp16, the residual blocks in int8, and the heads in fp16.
//
// Each width and dtype has a file that defines KERNEL, BLOCK_N and MMA_DTYPE_BITS, and includes
// this one.
#pragma once

#include "offload/net/tower_pair.h"

#include "offload/gemm/instance.h"
#include "offload/net/instances.h"

// Computes a layer's BLOCK_N output channels from `first_column` on. Only a head's layer can be
// wider than BLOCK_N.
INLINE void run_layer(TowerBlock block, TowerPair *pair, const TowerLayer *layer,
                      int first_column) {
  const PackedLayer packed = layer->layer;
  block.shared = shares_last_tile(block.boards, packed.n - first_column);
  ChannelNumbers numbers[OWN_VECTORS]; // their loads overlap the GEMM
  GPU_UNROLL
  for (int j = 0; j < OWN_VECTORS; j++) {
    const int own = first_column + own_channel(block, j), channel = own < packed.n ? own : 0;
    numbers[j] = (ChannelNumbers){*(const ResultVector *)&packed.biases[channel]};
    if (!MMA_INTEGER) continue;
    numbers[j].scales = *(const ResultVector *)&packed.biases[packed.n + channel];
    if (layer->multipliers)
      numbers[j].multipliers = *(const ResultVector *)&layer->multipliers[channel];
  }
  Accumulators d;
  const bool divided = pair->paired && packed.n - first_column > HALF_N;
  const int own_first = first_column + (divided ? (int)pair->role * HALF_N : 0);
  PackedLayer own = packed;
  if (divided && own.n > own_first + HALF_N) own.n = own_first + HALF_N;
  resident_gemm(buffer_tile(block, layer->from), block.boards, own, own_first, block.shared, &d);
  if (divided) exchange_sums(block, pair, packed.n - first_column, &d);
  if (layer->from == PLANES_BUFFER) team_barrier(); // the epilogue overwrites the planes
  tower_epilogue(block, layer, first_column, &d, numbers);
}

// The next layer's description is prefetched to team memory while this layer runs. Each thread
// loads its share of the words before the layer, and stores them after it.
typedef uint32_t Word __attribute__((may_alias));

enum {
  LAYER_WORDS = sizeof(TowerLayer) / sizeof(Word),
  OWN_WORDS = (LAYER_WORDS + TEAM_THREADS - 1) / TEAM_THREADS,
};

typedef struct {
  Word words[OWN_WORDS];
} LayerWords;

INLINE LayerWords load_description(const TowerLayer *from) {
  LayerWords own;
  for (int i = 0; i < OWN_WORDS; i++)
    own.words[i] = ((const Word *)from)[(team_thread() + i * TEAM_THREADS) % LAYER_WORDS];
  return own;
}

INLINE void store_description(LayerWords own, TowerLayer *to) {
  for (int i = 0, at = team_thread(); i < OWN_WORDS && at < LAYER_WORDS; i++, at += TEAM_THREADS)
    ((Word *)to)[at] = own.words[i];
}

// If two teams were launched for the board, both compute the whole first layer.
INLINE void run_block(TowerBlock block, TowerPair pair, Tower tower, const History *histories) {
  uint32_t *const word = &block.memory->pair_word;
  if (pair.barrier) pair.role = warp_uniform(join_pair(pair.barrier, word));
  if (pair.role == LATE_TEAM) return;
  block.writes_outputs = pair.role == FIRST_TEAM;
  TowerLayer *const descriptions = block.memory->layers;
  store_description(load_description(tower.layers), &descriptions[0]);
  if (MMA_INTEGER || tower.body)
    load_body(block, tower, MMA_INTEGER ? tower.layers->layer.zero_point : 0);
  else
    write_input_planes(block, histories, tower.input_format);
  for (int i = 0; i < tower.layer_count; i++) {
    const TowerLayer *const layer = &descriptions[i & 1];
    const LayerWords next = load_description(&tower.layers[i + 1 < tower.layer_count ? i + 1 : i]);
    if (pair.barrier && i == 1)
      pair.paired = warp_uniform(is_paired(pair.barrier, pair.role, word));
    for (int column = 0; column < warp_uniform(layer->layer.n); column += BLOCK_N)
      run_layer(block, &pair, layer, column);
    store_description(next, &descriptions[~i & 1]);
    async_team_barrier();
  }
}

void KERNEL(run_tower)(const Device *device, const GemmKernel *kernel, Tower tower,
                       const History *histories, uint32_t count) {
  TIMED_KERNEL(device);
  const TowerLayer *const layers = tower.layers;
  const void *const body = tower.body;
  const float *const multipliers = tower.multipliers;
  const int layer_count = tower.layer_count, format = tower.input_format, width = tower.width;
  const Dtype dtype = kernel->dtype;
  // If each board can have a multiprocessor to itself, it finishes sooner so. Where the teams are
  // limited to fewer, as when `diff` repeats a round, they keep their whole share of boards.
  const int units = device->card.units;
  const bool spread = device->gpu && device->teams >= units && count <= (uint32_t)units;
  // The launches in fp16 around a tower in int8 have too few layers to gain from a pair.
  const bool two_teams =
      kernel->shape.has_pairs && count <= tower.pairs.count && layer_count > 1 && !body;
  GridBarrier *const barriers = two_teams ? tower.pairs.barriers : NULL;
  ExchangedSums *const sums = tower.pairs.sums;
  if (two_teams) device_zero(device, barriers, count * sizeof *barriers);
  const uint32_t each = spread || two_teams ? 1 : kernel->shape.block_m / 64;
  const uint32_t blocks = two_teams ? 2 * count : (count + each - 1) / each;
#pragma omp target teams distribute LAUNCH(device, blocks, TEAMS_PER_UNIT)                         \
    is_device_ptr(layers, histories, body, multipliers, barriers, sums)
  for (uint32_t block = 0; block < blocks; block++) {
    TEAM_VARIABLE(TowerMemory, memory)
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      const uint32_t first = barriers ? block / 2 : block * each;
      const uint32_t boards = count - first < each ? count - first : each;
      const TowerPair pair = {HAS_PAIRS && barriers ? barriers + first : NULL,
                              barriers ? sums + first : NULL};
      if (BOARDS_FIT)
        run_block((TowerBlock){&memory, first, (int)boards, dtype}, pair,
                  (Tower){layers, layer_count, format, body, multipliers, width}, histories);
    }
  }
}

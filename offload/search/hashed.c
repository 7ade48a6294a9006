// The evaluator of differential tests: a hash of the input planes, whose outputs every target
// computes exactly. docs/search.md specifies it.
#include "offload/chess/convert.h"
#include "offload/net/planes.h"
#include "offload/search/transpositions.h"

INLINE uint32_t move_weight(uint64_t hash, rk_move move) {
  return 1U << (hash_combine(hash, move) >> 61);
}

INLINE void hash_leaf(const Batch *batch, uint32_t row) {
  const History *const history = &batch->histories[row];
  uint64_t hash = 1;
  for (int plane = 0; plane < INPUT_PLANES; plane++)
    hash = hash_combine(hash, plane == CLOCK_PLANE ? (uint64_t)history->clock
                                                   : plane_mask(history, batch->format, plane));
  const Span span = batch->lists.spans[row];
  const uint16_t *const moves = batch->lists.moves + (size_t)row * MAX_MOVES;
  rk_policy_entry *const entries = batch->entries + span.first;
  uint32_t total = 0;
  for (uint32_t i = 0; i < span.count; i++) {
    entries[i].move = public_move(history->slots[0], history->black, moves[i]);
    total += move_weight(hash, entries[i].move);
  }
  for (uint32_t i = 0; i < span.count; i++) {
    const uint32_t share = move_weight(hash, entries[i].move) * SEARCH_ONE / total;
    entries[i].probability = (float)share * (1.0F / SEARCH_ONE);
  }
  const int value = (int)(hash >> 48) - SEARCH_ONE / 2;
  const float q = (float)value * (1.0F / SEARCH_ONE);
  const float draw = (float)(hash >> 32 & 0x7fff) * (1.0F / SEARCH_ONE);
  batch->results[row] =
      (NetResult){q, {0, draw, 0}, (float)(hash >> 16 & 0x3ff) * (1.0F / PLY), span};
}

void hash_leaves(const Device *device, const Batch *batch, uint32_t leaves) {
  TIMED_KERNEL(device);
  const uint32_t blocks = block_count(leaves);
#pragma omp target teams distribute LAUNCH(device, blocks, 2) is_device_ptr(batch)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int i = team_thread(); i < block_length(block, leaves); i += TEAM_THREADS)
      hash_leaf(batch, block * BLOCK_ITEMS + i);
  }
}

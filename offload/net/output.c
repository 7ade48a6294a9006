// From the heads' raw outputs to values and the probabilities of legal moves.
#include "offload/chess/convert.h"
#include "offload/net/kernels.h"
#include "offload/platform/matrix.h"

// The convolution head's channel for a move, which is read at the move's origin.
INLINE int policy_channel(Board b, Move move) {
  const int files = (move_to(move) & 7) - (move_from(move) & 7);
  const int ranks = (move_to(move) >> 3) - (move_from(move) >> 3);
  const int across = files < 0 ? -files : files, up = ranks < 0 ? -ranks : ranks;
  const Kind kind = move_kind(move);
  if (is_promotion(b, move) && kind != KNIGHT)
    return 64 + 3 * (files + 1) + (kind == ROOK ? 0 : kind == BISHOP ? 1 : 2);
  // Both kinds of direction go clockwise from the top, and the left half mirrors the right.
  if (across * up == 2) {
    const int right = ranks > 0 ? 2 - ranks : 1 - ranks;
    return 56 + (files > 0 ? right : 7 - right);
  }
  const int right = (ranks > 0 ? 1 : ranks == 0 ? 2 : 3);
  const int direction = files > 0 ? right : files < 0 ? 8 - right : ranks > 0 ? 0 : 4;
  return 7 * direction + (across > up ? across : up) - 1;
}

// The lanes of a warp share out one position's moves.
INLINE void write_policy(const History *history, const float *logits, int width, const Link *links,
                         uint32_t count, rk_policy_entry *entries) {
  const Board b = history->slots[0];
  float largest = -INFINITY, total = 0;
  for (uint32_t i = lane_index(); i < count; i += LANES) {
    const Move move = links[i].move;
    const float logit = logits[move_from(move) * width + policy_channel(b, move)];
    entries[i] = (rk_policy_entry){0, logit, public_move(b, history->black, move)};
    largest = logit > largest ? logit : largest;
  }
  largest = lane_max(largest);
  for (uint32_t i = lane_index(); i < count; i += LANES) {
    entries[i].probability = exponential(entries[i].logit - largest);
    total += entries[i].probability;
  }
  total = lane_sum(total);
  for (uint32_t i = lane_index(); i < count; i += LANES) entries[i].probability /= total;
}

INLINE Verdict judge(const float *value, bool wdl, const float *moves_left, Span policy) {
  Verdict verdict = {.moves_left = moves_left ? *moves_left : 0, .policy = policy};
  if (!wdl) {
    // tanh, and a NaN for an infinite input.
    verdict.q = 2 * sigmoid(2 * value[0]) - 1 + 0 * value[0];
    return verdict;
  }
  float largest = value[0], total = 0;
  for (int i = 1; i < 3; i++) largest = value[i] > largest ? value[i] : largest;
  for (int i = 0; i < 3; i++) total += verdict.wdl[i] = exponential(value[i] - largest);
  for (int i = 0; i < 3; i++) verdict.wdl[i] /= total;
  verdict.q = verdict.wdl[0] - verdict.wdl[2];
  return verdict;
}

void finish_outputs(const Device *device, HeadOutputs heads, const History *histories,
                    const Link *links, const Span *spans, uint32_t count, Verdict *verdicts,
                    rk_policy_entry *entries) {
  enum { POSITIONS = 8 }; // for each team
  const float *const policy = heads.policy, *const value = heads.value;
  const float *const moves_left = heads.moves_left;
  const int width = heads.policy_width;
  const bool wdl = heads.wdl;
  const uint32_t blocks = (count + POSITIONS - 1) / POSITIONS;
#pragma omp target teams distribute LAUNCH(device, blocks, 4)                                      \
    is_device_ptr(policy, value, moves_left, histories, links, spans, verdicts, entries)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(TEAM_THREADS)
    for (size_t i = block * POSITIONS + warp_index(); i < count && i / POSITIONS == block;
         i += WARPS) {
      const Span span = spans[i];
      write_policy(&histories[i], policy + i * 64 * width, width, links + span.first, span.count,
                   entries + span.first);
      if (lane_index() == 0)
        verdicts[i] = judge(value + i * MATRIX_STEP, wdl,
                            moves_left ? moves_left + i * MATRIX_STEP : NULL, span);
    }
  }
}

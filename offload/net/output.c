// From the heads' raw outputs to values and the probabilities of legal moves.
#include "offload/net/output.h"

#include "offload/net/policy.h"
#include "offload/net/small_layer.h"

// The convolution head's channel for a move, which is read at the move's origin.
INLINE int policy_channel(PolicyMove move) {
  const int files = (move.to & 7) - (move.from & 7), ranks = (move.to >> 3) - (move.from >> 3);
  const int across = files < 0 ? -files : files, up = ranks < 0 ? -ranks : ranks;
  if (move.promotion >= 0) return 64 + 3 * (files + 1) + (move.promotion + 2) % 3;
  // Both kinds of direction go clockwise from the top, and the left half mirrors the right.
  if (across * up == 2) {
    const int right = ranks > 0 ? 2 - ranks : 1 - ranks;
    return 56 + (files > 0 ? right : 7 - right);
  }
  const int right = (ranks > 0 ? 1 : ranks == 0 ? 2 : 3);
  const int direction = files > 0 ? right : files < 0 ? 8 - right : ranks > 0 ? 0 : 4;
  return 7 * direction + (across > up ? across : up) - 1;
}

// So many neighbouring lanes compute one logit of the attention policy. They read a cache line.
enum { LOGIT_LANES = LANES < 8 ? 1 : 8 };

// The attention policy: the scaled dot product of the origin's query and the destination's key.
INLINE float attention_logit(HeadOutputs heads, size_t position, PolicyMove move) {
  const float *const query = heads.logits + (position * 64 + move.from) * heads.width;
  const float *const key = heads.logits + (position * 64 + move.to) * heads.width + heads.width / 2;
  const int lane = lane_index() % LOGIT_LANES;
  Float4 sums = {0};
#pragma GCC unroll 4
  for (int at = lane; at < heads.width / 2 / 4; at += LOGIT_LANES)
    sums += ((const Float4 *)query)[at] * ((const Float4 *)key)[at];
  float logit = (sums[0] + sums[1] + (sums[2] + sums[3])) * fast_rsqrt((float)heads.depth);
  for (int i = lane; move.promotion >= 0 && i < heads.depth; i += LOGIT_LANES)
    logit += (heads.promotions[move.promotion * heads.depth + i] +
              heads.promotions[3 * heads.depth + i]) *
             key[i];
  return lanes_sum(logit, LOGIT_LANES - 1);
}

// Writes the attention policy's logit to the entry of each legal move. The whole team calls it.
INLINE void write_attention_logits(const HeadOutputs *heads, size_t position,
                                   const History *history, const uint16_t *moves, int count,
                                   rk_policy_entry *entries) {
  enum { WARP_MOVES = LANES / LOGIT_LANES };
  const HeadOutputs own = *heads;
  const Board b = history->slots[0];
  // All the lanes of a warp take the same number of iterations, for the sake of their shuffles.
  for (int first = warp_index() * WARP_MOVES; first < count; first += WARPS * WARP_MOVES) {
    const int wanted = first + lane_index() / LOGIT_LANES, i = wanted < count ? wanted : first;
    const float logit =
        attention_logit(own, position, orient_move(b, moves[i], (int)history->transform));
    if (wanted < count && lane_index() % LOGIT_LANES == 0) entries[i].logit = logit;
  }
}

// For the other policies, whose layers give the logits.
INLINE float logit_of(const HeadOutputs *heads, size_t position, PolicyMove move) {
  if (heads->kind == POLICY_CLASSICAL)
    return heads->logits[position * heads->width + policy_index(move)];
  return heads->logits[(position * 64 + move.from) * heads->width + policy_channel(move)];
}

// The softmax over one position's legal moves, which the lanes of a warp share out.
INLINE void write_policy(const HeadOutputs *heads, size_t position, const History *history,
                         const uint16_t *moves, uint32_t count, float inverse_temperature,
                         rk_policy_entry *entries) {
  const Board b = history->slots[0];
  float largest = -INFINITY, total = 0;
  for (uint32_t i = lane_index(); i < count; i += LANES) {
    const Move move = moves[i];
    const PolicyMove oriented = orient_move(b, move, (int)history->transform);
    const float logit =
        heads->kind == POLICY_ATTENTION ? entries[i].logit : logit_of(heads, position, oriented);
    entries[i] = (rk_policy_entry){0, logit, public_move(b, history->black, move),
                                   (uint16_t)policy_index(oriented)};
    largest = logit > largest ? logit : largest;
  }
  largest = warp_max(largest);
  for (uint32_t i = lane_index(); i < count; i += LANES) {
    entries[i].probability = fast_exp((entries[i].logit - largest) * inverse_temperature);
    total += entries[i].probability;
  }
  total = warp_sum(total);
  for (uint32_t i = lane_index(); i < count; i += LANES) entries[i].probability /= total;
}

// The last dense layer of the value or moves-left head, computed by one warp.
INLINE void apply_last_layer(HeadEnd head, size_t position, int count, float *outputs) {
  apply_small(head.last, head.hidden + position * head.width,
              (SmallPart){0, 1, count, .rows = 1, .lanes = LANES}, outputs);
}

INLINE NetResult finish_values(const HeadOutputs *heads, size_t position, Span policy) {
  NetResult result = {.policy = policy};
  if (heads->moves_left.hidden)
    apply_last_layer(heads->moves_left, position, 1, &result.moves_left);
  result.moves_left = relu(result.moves_left);
  float value[3];
  if (heads->value.last.outputs == 1) {
    apply_last_layer(heads->value, position, 1, value);
    // tanh, and a NaN for an infinite input.
    result.q = 2 * sigmoid(2 * value[0]) - 1 + 0 * value[0];
    return result;
  }
  apply_last_layer(heads->value, position, 3, value);
  float largest = value[0], total = 0;
  for (int i = 1; i < 3; i++) largest = value[i] > largest ? value[i] : largest;
  for (int i = 0; i < 3; i++) total += result.wdl[i] = fast_exp(value[i] - largest);
  for (int i = 0; i < 3; i++) result.wdl[i] /= total;
  result.q = result.wdl[0] - result.wdl[2];
  return result;
}

void finish_outputs(const Device *device, const HeadOutputs *heads, const History *histories,
                    MoveLists lists, uint32_t count, float temperature, NetResult *results,
                    rk_policy_entry *entries) {
  TIMED_KERNEL(device);
  // A team takes up to four positions, and fewer while that gives more teams work at once. Each has
  // a warp for its policy and one for its values.
  const int share = divide_up((int)count, device->gpu ? device->card.units : device->teams);
  const int each = share < 1 ? 1 : share < 4 ? share : 4;
  const float inverse_temperature = 1 / temperature;
  const uint16_t *const moves = lists.moves;
  const Span *const spans = lists.spans;
  const uint32_t blocks = (count + each - 1) / each;
#pragma omp target teams distribute LAUNCH(device, blocks, 4)                                      \
    is_device_ptr(heads, histories, moves, spans, results, entries)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      const size_t first = (size_t)block * each;
      const int positions = count - first < (size_t)each ? (int)(count - first) : each;
      if (heads->kind == POLICY_ATTENTION) {
        for (size_t i = first; i < first + positions; i++)
          write_attention_logits(heads, i, &histories[i], moves + i * MAX_MOVES,
                                 (int)spans[i].count, entries + spans[i].first);
        team_barrier();
      }
      for (int job = warp_index(); job < 2 * positions; job += WARPS) {
        const size_t i = first + job / 2;
        const Span span = spans[i];
        if (job % 2 == 0) {
          write_policy(heads, i, &histories[i], moves + i * MAX_MOVES, span.count,
                       inverse_temperature, entries + span.first);
        } else {
          const NetResult result = finish_values(heads, i, span);
          if (lane_index() == 0) results[i] = result;
        }
      }
    }
  }
}

void export_rows(const Device *device, const void *input, int rows, int width, int channels,
                 Dtype dtype, float *output) {
  TIMED_KERNEL(device);
#pragma omp target teams distribute LAUNCH(device, rows, 4) is_device_ptr(input, output)
  for (int row = 0; row < rows; row++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int i = team_thread(); i < channels; i += TEAM_THREADS)
      output[(size_t)row * channels + i] = load_number(input, (size_t)row * width + i, dtype);
  }
}

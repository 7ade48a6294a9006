// Fused attention: softmax(Q * K^T / sqrt(head size) + smolgen) * V, for each head of each
// position. The scores stay in the accumulators of attention_products.h, and never reach device
// memory.
//
// Each dtype has a file that defines KERNEL, DTYPE and MMA_DTYPE_BITS, and includes this one.
#pragma once

#include "offload/gemm/attention_products.h"
#include "offload/net/instances.h"
#include "offload/net/quantise.h"

// The heads in one iteration of the distribute loop. The host takes one, so that a single position
// is work for more of its threads.
enum { DEVICE_HEADS = 2, HEADS_PER_BLOCK = TEAM_THREADS == 1 ? 1 : DEVICE_HEADS };

// One head of one position.
typedef struct {
  void *qkv;           // its first query
  const void *smolgen; // its [64][64], or NULL
  int size, width;     // as in AttentionShape
  bool valid;          // false past the end of the batch, where nothing is stored
  bool aligned;        // the size is a multiple of STEP_K; a constant
  QuantisedOutput quantised;
  uint32_t number; // through the batch
  int heads;       // of each position
} AttentionHead;

enum { QUERIES, KEYS, VALUES };

INLINE unsigned qkv_index(AttentionHead head, int which, unsigned square, unsigned channel) {
  return (square * 3 + which) * head.width + channel;
}

// This thread's copy number `i` of the slice from channel `first` on. It is zero past the head.
INLINE MmaVector load_slice(AttentionHead head, int which, int first, int i) {
  const int channel = first + (int)copy_channel(i);
  const unsigned index = qkv_index(head, which, copy_square(i), channel);
  if (MMA_UNITS && head.aligned) return *(const MmaVector *)((const MmaElement *)head.qkv + index);
  Vector vector = {0};
  if (head.aligned)
    vector = load_vector(head.qkv, index, DTYPE);
  else
    for (int e = 0; e < VECTOR_SIZE; e++)
      if (channel + e < head.size) vector[e] = load_number(head.qkv, index + e, DTYPE);
  return to_operand(vector, DTYPE_FP32);
}

INLINE void quantise_output(AttentionHead head, int square, int channel, Vector vector) {
  const size_t row = (size_t)(head.number / head.heads) * 64 + square;
  const int column = (int)(head.number % head.heads) * head.size + channel;
  const Quantiser quantiser = head.quantised.quantiser;
  if (!isfinite(vector_sum(vector)))
    store_number(head.quantised.skip, row * head.quantised.skip_width, DTYPE, NAN);
  if (head.aligned)
    store_quantised(quantiser_columns(quantiser, head.width, column), row, vector);
  else
    for (int e = 0; e < VECTOR_SIZE; e++)
      if (channel + e < head.size)
        store_quantised_number(quantiser, head.width, row, column + e, vector[e]);
}

INLINE void store_output(AttentionHead head, int square, int channel, Vector vector) {
  const unsigned index = qkv_index(head, QUERIES, square, channel);
  if (MMA_DTYPE_BITS == 16 && head.quantised.quantiser.bytes)
    quantise_output(head, square, channel, vector);
  else if (head.aligned)
    store_vector(head.qkv, index, DTYPE, vector);
  else
    for (int e = 0; e < VECTOR_SIZE; e++)
      if (channel + e < head.size) store_number(head.qkv, index + e, DTYPE, vector[e]);
}

// A thread has SCORE_VECTORS vectors in each of its rows of the scores.
enum { SCORE_VECTORS = 2 * OWN_VECTORS };

INLINE int own_square(int i) { return group_row() + mma_first_row() + row_step(i); }
INLINE int own_key(int j) { return mma_first_column() + j * VECTOR_STRIDE; }

// The accumulators start as smolgen's scores, times `factor` to undo the later scaling.
INLINE void start_scores(AttentionHead head, float factor, Accumulators scores[2]) {
  GPU_UNROLL
  for (int item = 0; item < OWN_ROWS * SCORE_VECTORS; item++) {
    const int i = item / SCORE_VECTORS, j = item % SCORE_VECTORS;
    Vector start = {0};
    if (head.smolgen) start = load_vector(head.smolgen, own_square(i) * 64 + own_key(j), DTYPE);
    set_accumulators(&scores[j / OWN_VECTORS], i, j % OWN_VECTORS, start * factor);
  }
}

// Takes the softmax of the thread's own row number `i`, times `scale`, into team memory.
INLINE void softmax_row(const Accumulators scores[2], int i, float scale, HeadMemory *memory) {
  Vector row[SCORE_VECTORS], sums = {0};
  float largest = -INFINITY;
  UNROLL
  for (int j = 0; j < SCORE_VECTORS; j++) {
    row[j] = get_accumulators(&scores[j / OWN_VECTORS], i, j % OWN_VECTORS) * scale;
    for (int e = 0; e < VECTOR_SIZE; e++) largest = row[j][e] > largest ? row[j][e] : largest;
  }
  largest = lanes_max(largest, MMA_COLUMN_LANES);
  UNROLL
  for (int j = 0; j < SCORE_VECTORS; j++) {
    for (int e = 0; e < VECTOR_SIZE; e++) row[j][e] = fast_exp(row[j][e] - largest);
    sums += row[j];
  }
  const float inverse_sum = fast_divide(1, lanes_sum(vector_sum(sums), MMA_COLUMN_LANES));
  UNROLL
  for (int j = 0; j < SCORE_VECTORS; j++)
    store_probabilities(memory, own_square(i), own_key(j), row[j] * inverse_sum);
}

// This thread's copies of a slice, on their way to team memory.
typedef struct {
  MmaVector vectors[OWN_COPIES];
} Slice;

INLINE void load_copies(AttentionHead head, int which, int first, Slice *slice) {
  GPU_UNROLL
  for (int i = 0; i < OWN_COPIES; i++) slice->vectors[i] = load_slice(head, which, first, i);
}

INLINE void stage_values(const Slice *values, HeadMemory *memory) {
  GPU_UNROLL
  for (int i = 0; i < OWN_COPIES; i++) store_values(memory, i, values->vectors[i]);
}

INLINE void stage_queries_and_keys(const Slice *queries, const Slice *keys, HeadMemory *memory) {
  GPU_UNROLL
  for (int i = 0; i < OWN_COPIES; i++) {
    store_queries(memory, i, queries->vectors[i]);
    store_keys(memory, i, keys->vectors[i]);
  }
}

// The whole team calls it, each HEAD_THREADS threads with their own head and memory. All the first
// loads start together, so that a small head waits for device memory only once.
INLINE void attend_head(AttentionHead head, HeadMemory *memory) {
  const bool has_rows = group_row() < 64;
  const float scale = fast_rsqrt((float)head.size);
  Accumulators scores[2], output;
  Slice queries, keys, values;
  load_copies(head, QUERIES, 0, &queries);
  load_copies(head, KEYS, 0, &keys);
  load_copies(head, VALUES, 0, &values);
  if (has_rows) start_scores(head, scale * (float)head.size, scores);
  team_barrier();
  stage_values(&values, memory);
  NO_UNROLL
  for (int next = STEP_K;; next += STEP_K) {
    stage_queries_and_keys(&queries, &keys, memory);
    team_barrier();
    if (has_rows) multiply_queries_by_keys(memory, scores);
    if (next >= head.size) break;
    load_copies(head, QUERIES, next, &queries);
    load_copies(head, KEYS, next, &keys);
    team_barrier();
  }
  GPU_UNROLL
  for (int i = 0; i < OWN_ROWS; i++)
    if (has_rows) softmax_row(scores, i, scale, memory);
  warp_barrier();
  NO_UNROLL
  for (int first = 0;; first += STEP_K) {
    if (has_rows && head.valid) {
      multiply_probabilities_by_values(memory, &output);
      GPU_UNROLL
      for (int item = 0; item < OWN_ROWS * OWN_VECTORS; item++) {
        const int i = item / OWN_VECTORS, j = item % OWN_VECTORS;
        store_output(head, own_square(i), first + own_key(j), get_accumulators(&output, i, j));
      }
    }
    if (first + STEP_K >= head.size) break;
    load_copies(head, VALUES, first + STEP_K, &values);
    team_barrier();
    stage_values(&values, memory);
    team_barrier();
  }
}

// Heads are numbered through the batch. Threads past the last compute it again, and store nothing.
INLINE AttentionHead batch_head(AttentionShape shape, uint32_t wanted, uint32_t total, void *qkv,
                                const void *smolgen, QuantisedOutput quantised, bool aligned) {
  const uint32_t number = wanted < total ? wanted : total - 1;
  const size_t first = (size_t)(number / shape.heads) * 64 * 3 * shape.width +
                       number % shape.heads * shape.head_size;
  return (AttentionHead){
      (char *)qkv + first * dtype_size(DTYPE),
      smolgen ? (const char *)smolgen + (size_t)number * 64 * 64 * dtype_size(DTYPE) : NULL,
      shape.head_size,
      shape.width,
      wanted < total,
      aligned,
      quantised,
      number,
      shape.heads};
}

// Lives in team memory.
typedef struct {
  HeadMemory heads[CONCURRENT_HEADS];
} AttentionMemory;

INLINE void attend_heads(AttentionShape shape, uint32_t first, uint32_t total, void *qkv,
                         const void *smolgen, QuantisedOutput quantised, AttentionMemory *memory) {
  const unsigned own = (unsigned)team_thread() / HEAD_THREADS;
  NO_UNROLL
  for (uint32_t i = 0; i < HEADS_PER_BLOCK && first + i < total; i += CONCURRENT_HEADS) {
    const uint32_t number = first + i + own;
    if (shape.head_size % STEP_K == 0)
      attend_head(batch_head(shape, number, total, qkv, smolgen, quantised, true),
                  &memory->heads[own]);
    else
      attend_head(batch_head(shape, number, total, qkv, smolgen, quantised, false),
                  &memory->heads[own]);
  }
}

void KERNEL(attend)(const Device *device, AttentionShape shape, uint32_t count, void *qkv,
                    const void *smolgen, QuantisedOutput quantised) {
  uint8_t *const bytes = quantised.quantiser.bytes;
  const float *const multipliers = quantised.quantiser.parameters;
  void *const skip = quantised.skip;
  const int skip_width = quantised.skip_width;
  const int heads = shape.heads, head_size = shape.head_size, width = shape.width;
  const uint32_t each = device->threads == 1 ? 1 : DEVICE_HEADS;
  const uint32_t total = count * heads, blocks = (total + each - 1) / each;
#pragma omp target teams distribute LAUNCH(device, blocks, MMA_UNITS ? 3 : 2)                      \
    is_device_ptr(qkv, smolgen, bytes, multipliers, skip)
  for (uint32_t block = 0; block < blocks; block++) {
    TEAM_VARIABLE(AttentionMemory, memory)
#pragma omp parallel num_threads(TEAM_THREADS)
    attend_heads((AttentionShape){heads, head_size, width}, block * HEADS_PER_BLOCK, total, qkv,
                 smolgen, (QuantisedOutput){{bytes, multipliers}, skip, skip_width}, &memory);
  }
}

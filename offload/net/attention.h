// Fused attention: softmax(Q * K^T / sqrt(head size) + smolgen) * V, for each head of each
// position. The scores stay in the accumulators of attention_products.h, and never reach device
// memory.
//
// Each dtype has a file that defines KERNEL, DTYPE and MMA_DTYPE_BITS, and includes this one.
#pragma once

#include "offload/gemm/attention_products.h"
#include "offload/net/instances.h"
#include "offload/net/persistent.h"
#include "offload/net/quantise.h"
#include "offload/platform/simt/async_copy.h"

// The heads in one iteration of the distribute loop. The host takes one, so that a single position
// is work for more of its threads.
enum { HEADS_PER_BLOCK = TEAM_THREADS == 1 ? 1 : DEVICE_HEADS };

// One head of one position.
typedef struct {
  void *qkv;           // its first query
  const void *smolgen; // its [64][64], or NULL
  int size, width;     // as in AttentionShape
  bool valid;          // false past the end of the batch, where threads only go through barriers
  bool aligned;        // the size is a multiple of VECTOR_SIZE; a constant
  QuantisedOutput quantised;
  uint32_t position;
  int column;              // its first, in a row of the output
  int own_row, own_column; // of this thread's first accumulator
} AttentionHead;

INLINE unsigned own_head(void) { return (unsigned)team_thread() / HEAD_THREADS; }

// Head number `head` of a position.
INLINE AttentionHead position_head(const AttentionBatch *batch, uint32_t position, uint32_t head,
                                   bool aligned) {
  const AttentionShape shape = batch->shape;
  const uint32_t number = position * shape.heads + head;
  const bool valid = number < batch->total;
  const int column = (int)head * shape.head_size;
  const char *const smolgen = batch->smolgen;
  return (AttentionHead){(char *)batch->qkv + ((size_t)position * (64 * 3 * shape.width) + column) *
                                                  dtype_size(DTYPE),
                         smolgen ? smolgen + (size_t)number * 64 * 64 * dtype_size(DTYPE) : NULL,
                         shape.head_size,
                         shape.width,
                         valid,
                         aligned,
                         batch->quantised,
                         position,
                         column,
                         group_row() + mma_first_row(),
                         mma_first_column()};
}

// This thread's head, of the CONCURRENT_HEADS from number `first` on.
INLINE AttentionHead batch_head(const AttentionBatch *batch, uint32_t first, bool aligned) {
  const uint32_t number = first + own_head();
  return position_head(batch, number / batch->shape.heads, number % batch->shape.heads, aligned);
}

INLINE unsigned qkv_index(AttentionHead head, Operand which, unsigned square, unsigned channel) {
  return (square * 3 + which) * head.width + channel;
}

// Starts the copy of one vector to team memory, or of zeros if it is not `valid`.
INLINE void copy_vector(const void *from, bool valid, HeadMemory *memory, Operand which,
                        unsigned square, unsigned column) {
  if (MMA_UNITS && is_tile(which))
    async_copy(tile_vector(operand_tile(memory, which), square, column), from, valid);
  else
    store_operand(memory, which, square, column,
                  to_operand(valid ? load_vector(from, 0, DTYPE) : (Vector){0}, DTYPE_FP32));
}

// Starts the copies of the operands from `begin` to `last`, which are constants, for the slice from
// channel `first` on. Past the head's end it is filled with zeros.
INLINE void copy_slice(AttentionHead head, Operand begin, Operand last, int first,
                       HeadMemory *memory) {
  if (head.aligned) {
    GPU_UNROLL
    for (int i = 0; i < OWN_COPIES; i++) {
      UNROLL
      for (Operand which = begin; which <= last; which++) {
        const size_t index = qkv_index(head, which, copy_square(i), first) + (size_t)copy_column(i);
        copy_vector((const char *)head.qkv + index * dtype_size(DTYPE),
                    first + (int)copy_column(i) < head.size, memory, which, copy_square(i),
                    copy_column(i));
      }
    }
    return;
  }
  NO_UNROLL
  for (int i = 0; i < OWN_COPIES; i++) {
    const int channel = first + (int)copy_column(i);
    UNROLL
    for (Operand which = begin; which <= last; which++) {
      const unsigned index = qkv_index(head, which, copy_square(i), channel);
      Vector vector = {0};
      for (int e = 0; e < VECTOR_SIZE; e++)
        if (channel + e < head.size) vector[e] = load_number(head.qkv, index + e, DTYPE);
      store_operand(memory, which, copy_square(i), copy_column(i), to_operand(vector, DTYPE_FP32));
    }
  }
}

INLINE void wait_for_copies(void) {
  ASYNC_COPY_COMMIT();
  ASYNC_COPY_WAIT(0);
  team_barrier();
}

// Starts the copies of smolgen's scores, if there are any.
INLINE void copy_smolgen(AttentionHead head, HeadMemory *memory) {
  if (!head.valid || !head.smolgen) return;
  GPU_UNROLL
  for (int i = 0; i < 2 * OWN_COPIES; i++) {
    const unsigned index = copy_item(i) * VECTOR_SIZE;
    copy_vector((const char *)head.smolgen + index * dtype_size(DTYPE), true, memory, SCORES,
                index / 64, index % 64);
  }
}

// Brings smolgen's scores and the first slice together, so that a head of one slice waits for
// device memory only once.
INLINE void start_head(AttentionHead head, HeadMemory *memory) {
  team_barrier();
  if (head.valid) copy_slice(head, QUERIES, VALUES, 0, memory);
  copy_smolgen(head, memory);
  wait_for_copies();
}

INLINE void replace_slice(AttentionHead head, Operand begin, Operand last, int first,
                          HeadMemory *memory) {
  team_barrier();
  if (head.valid) copy_slice(head, begin, last, first, memory);
  wait_for_copies();
}

// A thread has SCORE_VECTORS vectors in each of its rows of the scores.
enum { SCORE_VECTORS = 2 * OWN_VECTORS };

INLINE int own_square(AttentionHead head, int i) { return head.own_row + row_step(i); }
INLINE int own_column(AttentionHead head, int j) { return head.own_column + j * VECTOR_STRIDE; }

// Takes the softmax of the thread's own row number `i` into team memory, but for the division by
// the sum, which is cheaper on the output. Returns the inverse of that sum.
INLINE float softmax_row(AttentionHead head, const Accumulators scores[2], int i,
                         HeadMemory *memory) {
  const SharedTile tile =
      tile_from_k(tile_from_row(operand_tile(memory, SCORES), head.own_row), head.own_column);
  const float scale = fast_rsqrt((float)head.size);
  Vector row[SCORE_VECTORS], largest, sums;
  UNROLL
  for (int j = 0; j < SCORE_VECTORS; j++) {
    MmaVector smolgen = {0};
    if (head.smolgen) smolgen = *tile_vector(tile, row_step(i), j * VECTOR_STRIDE);
    row[j] = get_accumulators(&scores[j / OWN_VECTORS], i, j % OWN_VECTORS) * scale +
             __builtin_convertvector(smolgen, Vector);
    for (int e = 0; e < VECTOR_SIZE; e++)
      largest[e] = j == 0 ? row[j][e] : fast_max(largest[e], row[j][e]);
  }
  float peak = largest[0];
  for (int e = 1; e < VECTOR_SIZE; e++) peak = fast_max(peak, largest[e]);
  peak = lanes_max(peak, MMA_COLUMN_LANES);
  UNROLL
  for (int j = 0; j < SCORE_VECTORS; j++) {
    for (int e = 0; e < VECTOR_SIZE; e++) row[j][e] = fast_exp(row[j][e] - peak);
    if (j == 0)
      sums = row[j];
    else
      sums += row[j];
    *tile_vector(tile, row_step(i), j * VECTOR_STRIDE) = to_operand(row[j], DTYPE_FP32);
  }
  return fast_divide(1, lanes_sum(vector_sum(sums), MMA_COLUMN_LANES));
}

INLINE void store_output(AttentionHead head, int square, int channel, Vector vector) {
  const unsigned index = qkv_index(head, QUERIES, square, channel);
  if (head.aligned)
    store_vector(head.qkv, index, DTYPE, vector);
  else
    for (int e = 0; e < VECTOR_SIZE; e++)
      if (channel + e < head.size) store_number(head.qkv, index + e, DTYPE, vector[e]);
}

// `columns` is set only for a head that is aligned.
INLINE void quantise_output(AttentionHead head, QuantiserColumns columns, int square, int channel,
                            Vector vector) {
  const size_t row = (size_t)head.position * 64 + square;
  if (head.aligned)
    store_quantised(columns, row, vector);
  else
    for (int e = 0; e < VECTOR_SIZE; e++)
      if (channel + e < head.size)
        store_quantised_number(head.quantised.quantiser, head.width, row, head.column + channel + e,
                               vector[e]);
  if (!isfinite(vector_sum(vector)))
    store_number(head.quantised.skip, row * head.quantised.skip_width, DTYPE, NAN);
}

// Computes and stores the output's slice from channel `first` on.
INLINE void output_slice(AttentionHead head, int first, const float *inverse_sums,
                         const HeadMemory *probabilities, const HeadMemory *values) {
  const bool quantised = MMA_DTYPE_BITS == 16 && head.quantised.quantiser.bytes;
  QuantiserColumns columns[OWN_VECTORS] = {0};
  GPU_UNROLL
  for (int j = 0; j < OWN_VECTORS; j++) // early, so that the product hides these loads
    if (quantised && head.aligned && first + own_column(head, j) < head.size)
      columns[j] = quantiser_columns(head.quantised.quantiser, head.width,
                                     head.column + first + own_column(head, j));
  Accumulators output;
  multiply_probabilities_by_values(probabilities, values, &output);
  GPU_UNROLL
  for (int item = 0; item < OWN_ROWS * OWN_VECTORS; item++) {
    const int i = item / OWN_VECTORS, j = item % OWN_VECTORS;
    const Vector vector = output_vector(&output, i, j, inverse_sums[i]);
    const bool inside = head.valid && first + own_column(head, j) < head.size;
    if (inside && !quantised)
      store_output(head, own_square(head, i), first + own_column(head, j), vector);
    if (inside && quantised)
      quantise_output(head, columns[j], own_square(head, i), first + own_column(head, j), vector);
  }
}

// The whole team calls it, each HEAD_THREADS threads with their own head and memory.
INLINE void attend_head(AttentionHead head, HeadMemory *memory) {
  const bool has_rows = group_row() < 64;
  start_head(head, memory);
  Accumulators scores[2] = {0};
  NO_UNROLL
  for (int next = STEP_K;; next += STEP_K) {
    if (has_rows) multiply_queries_by_keys(memory, scores);
    if (next >= head.size) break;
    replace_slice(head, QUERIES, KEYS, next, memory);
  }
  float inverse_sums[OWN_ROWS] = {0};
  GPU_UNROLL
  for (int i = 0; i < OWN_ROWS; i++)
    if (has_rows) inverse_sums[i] = softmax_row(head, scores, i, memory);
  warp_barrier();
  NO_UNROLL
  for (int first = 0;; first += STEP_K) {
    if (has_rows) output_slice(head, first, inverse_sums, memory, memory);
    if (first + STEP_K >= head.size) break;
    replace_slice(head, VALUES, VALUES, first + STEP_K, memory);
  }
}

// Lives in team memory.
typedef struct {
  HeadMemory heads[CONCURRENT_HEADS];
} AttentionMemory;

// Takes the HEADS_PER_BLOCK heads from number `first` on.
INLINE void attend_heads(const AttentionBatch *batch, uint32_t first, AttentionMemory *memory) {
  NO_UNROLL
  for (uint32_t i = 0; i < HEADS_PER_BLOCK && first + i < batch->total; i += CONCURRENT_HEADS) {
    if (batch->shape.head_size % VECTOR_SIZE == 0)
      attend_head(batch_head(batch, first + i, true), &memory->heads[own_head()]);
    else
      attend_head(batch_head(batch, first + i, false), &memory->heads[own_head()]);
  }
}

void KERNEL(attend)(const Device *device, const AttentionBatch *whole) {
  const AttentionShape shape = whole->shape;
  const QuantisedOutput quantised = whole->quantised;
  void *const qkv = whole->qkv;
  const void *const smolgen = whole->smolgen;
  uint8_t *const bytes = quantised.quantiser.bytes;
  const float *const multipliers = quantised.quantiser.parameters;
  void *const skip = quantised.skip;
  const int skip_width = quantised.skip_width;
  const int heads = shape.heads, head_size = shape.head_size, width = shape.width;
  const uint32_t each = device->threads == 1 ? 1 : DEVICE_HEADS;
  const uint32_t total = whole->total, blocks = (total + each - 1) / each;
#pragma omp target teams distribute LAUNCH(device, blocks, MMA_UNITS ? 3 : 2)                      \
    is_device_ptr(qkv, smolgen, bytes, multipliers, skip)
  for (uint32_t block = 0; block < blocks; block++) {
    TEAM_VARIABLE(AttentionMemory, memory)
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      const AttentionBatch batch = {
          {heads, head_size, width}, total, qkv, smolgen, {{bytes, multipliers}, skip, skip_width}};
      attend_heads(&batch, block * HEADS_PER_BLOCK, &memory);
    }
  }
}

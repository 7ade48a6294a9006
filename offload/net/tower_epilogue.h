// The epilogue of a layer in the fused tower, from a GEMM's accumulators to the next layer's input:
// bias, squeeze-excitation, skip connection and activation. Included by tower.h.
#pragma once

#include "offload/net/squeeze_excite.h"
#include "offload/net/tower_memory.h"

// MMA_VECTOR neighbouring channels as the buffers keep them.
typedef MmaActivation OperandVector
    __attribute__((vector_size(MMA_VECTOR * sizeof(MmaActivation)), may_alias));

// What a layer has for each of MMA_VECTOR channels. All but the biases are for int8.
typedef struct {
  ResultVector biases, scales, multipliers;
} ChannelNumbers;

// The board, in the team's block, of the thread's own board number `b`, and its first row there;
// and the first channel, from the GEMM's first, of its vector number `j`.
INLINE int own_board(TowerBlock block, int b) {
  return (int)((unsigned)group_board_row(block.shared, b) / 64);
}

INLINE int own_row(TowerBlock block, int b) {
  return group_board_row(block.shared, b) + mma_first_row();
}

INLINE int own_channel(TowerBlock block, int j) {
  return group_tile_column(block.shared, j / MMA_OWN_VECTORS) + mma_first_column() +
         j % MMA_OWN_VECTORS * VECTOR_STRIDE;
}

// Whether the board is there, and the GEMM gives this thread that vector of it.
INLINE bool is_computed(TowerBlock block, int b, int j) {
  return own_board(block, b) < block.boards && !(block.shared && b > 0 && j > 0);
}

INLINE ResultVector *se_vector(TowerBlock block, float *array, int b, int j) {
  return (ResultVector *)&array[own_board(block, b) * BLOCK_N + own_channel(block, j)];
}

// Global average pooling: leaves the mean of each board's channels in TowerMemory.scales.
INLINE void pool_channels(TowerBlock block, const Accumulators *d, const ChannelNumbers *numbers) {
  UNROLL
  for (int part = 0; part < BOARD_PARTS; part++) {
    if (part > 0) team_barrier();
    if (group_row() % 64 / GROUP_M != part) continue;
    GPU_UNROLL
    for (int item = 0; item < OWN_BOARDS * OWN_VECTORS; item++) {
      const int b = item / OWN_VECTORS, j = item % OWN_VECTORS;
      if (!is_computed(block, b, j)) continue;
      ResultVector sum = {0}, *const mean = se_vector(block, block.memory->scales, b, j);
      GPU_UNROLL
      for (int i = 0; i < BOARD_ROWS; i++) sum += get_products(d, b * BOARD_ROWS + i, j);
      if (MMA_INTEGER) sum *= numbers[j].scales;
      UNROLL
      for (int e = 0; e < MMA_VECTOR; e++) sum[e] = lanes_sum(sum[e], MMA_ROW_LANES);
      if ((lane_index() & MMA_ROW_LANES) == 0)
        *mean = sum / 64 + (part == 0 ? numbers[j].biases : *mean);
    }
  }
}

// Writes a thread's rows of one board to device memory, whose rows have `width` channels.
INLINE void store_to_device(void *first, int width, Dtype dtype, const ResultVector *values) {
  GPU_UNROLL
  for (int i = 0; i < BOARD_ROWS; i++) {
    const int index = row_step(i) * width;
    if (dtype == DTYPE_FP16)
      *(HalfResult *)((Half *)first + index) = __builtin_convertvector(values[i], HalfResult);
    else
      *(ResultVector *)((float *)first + index) = values[i];
  }
}

// The thread's own row number `i` in a buffer, where `tile` starts at its first.
INLINE OperandVector *buffer_vector(SharedTile tile, int i, unsigned channel) {
  return (OperandVector *)((MmaActivation *)tile_vector(tile, row_step(i), channel / MMA_PACKING) +
                           channel % VECTOR_CHANNELS);
}

// As to_operand().
INLINE OperandVector to_operand_vector(ResultVector vector, Dtype dtype) {
  if (!MMA_UNITS && dtype == DTYPE_FP16)
    vector = __builtin_convertvector(__builtin_convertvector(vector, HalfResult), ResultVector);
  return __builtin_convertvector(vector, OperandVector);
}

INLINE OperandVector quantise_vector(ResultVector vector, ResultVector multipliers,
                                     int zero_point) {
  typedef uint8_t Bytes __attribute__((vector_size(MMA_VECTOR)));
  const ResultVector scaled = vector * multipliers + (float)zero_point;
  Bytes bytes;
  round_to_bytes((const float *)&scaled, MMA_VECTOR, &bytes);
  return __builtin_convertvector(bytes, OperandVector);
}

// Writes the thread's vector number `j`, in all its rows of its own board number `b`, to a buffer.
INLINE void store_to_buffer(TowerBlock block, Buffer buffer, int b, int j,
                            const ResultVector *values, ResultVector multipliers, int zero_point) {
  const SharedTile to = tile_from_row(buffer_tile(block, buffer), own_row(block, b));
  const int channel = own_channel(block, j);
  GPU_UNROLL
  for (int i = 0; i < BOARD_ROWS; i++)
    *buffer_vector(to, i, channel) = MMA_INTEGER
                                         ? quantise_vector(values[i], multipliers, zero_point)
                                         : to_operand_vector(values[i], block.dtype);
  if (!MMA_INTEGER || buffer != BODY_BUFFER) return;
  GPU_UNROLL
  for (int i = 0; i < BOARD_ROWS; i++)
    *skip_vector(block, b * BOARD_ROWS + i, j) = __builtin_convertvector(values[i], HalfResult);
}

// What store_to_buffer() last wrote for the board's row number `i`, before any quantising.
INLINE ResultVector load_skip(TowerBlock block, Buffer buffer, int b, int i, int j) {
  if (MMA_INTEGER)
    return __builtin_convertvector(*skip_vector(block, b * BOARD_ROWS + i, j), ResultVector);
  const SharedTile tile = tile_from_row(buffer_tile(block, buffer), own_row(block, b));
  return __builtin_convertvector(*buffer_vector(tile, i, own_channel(block, j)), ResultVector);
}

// Fills BODY_BUFFER from device memory. The whole team calls it.
INLINE void load_body(TowerBlock block, Tower tower, int zero_point) {
  block.shared = shares_last_tile(block.boards, tower.width);
  clear_buffers(block, zero_point);
  team_barrier();
  GPU_UNROLL
  for (int item = 0; item < OWN_BOARDS * OWN_VECTORS; item++) {
    const int b = item / OWN_VECTORS, j = item % OWN_VECTORS, channel = own_channel(block, j);
    if (!is_computed(block, b, j) || channel >= tower.width) continue;
    const Half *const first = (const Half *)tower.body +
                              (block.first_position * 64 + own_row(block, b)) * tower.width +
                              channel;
    ResultVector values[BOARD_ROWS], multipliers = {0};
    if (MMA_INTEGER) multipliers = *(const ResultVector *)&tower.multipliers[channel];
    GPU_UNROLL
    for (int i = 0; i < BOARD_ROWS; i++)
      values[i] = __builtin_convertvector(*(const HalfResult *)(first + row_step(i) * tower.width),
                                          ResultVector);
    store_to_buffer(block, BODY_BUFFER, b, j, values, multipliers, zero_point);
  }
  async_team_barrier();
}

// Finishes the thread's vector number `j` in all its rows of its own board number `b`.
INLINE void finish_channels(TowerBlock block, const TowerLayer *layer, int first_column,
                            const Accumulators *d, int b, int j, ChannelNumbers numbers) {
  const int row = own_row(block, b), channel = first_column + own_channel(block, j);
  ResultVector values[BOARD_ROWS], scale = (ResultVector){0} + 1, shift = numbers.biases;
  if (layer->se.squeeze.weights) {
    scale = *se_vector(block, block.memory->scales, b, j);
    shift = numbers.biases * scale + *se_vector(block, block.memory->shifts, b, j);
  }
  if (MMA_INTEGER) scale *= numbers.scales;
  GPU_UNROLL
  for (int i = 0; i < BOARD_ROWS; i++)
    values[i] = get_products(d, b * BOARD_ROWS + i, j) * scale + shift;
  if (layer->skip) {
    GPU_UNROLL
    for (int i = 0; i < BOARD_ROWS; i++) values[i] += load_skip(block, layer->to, b, i, j);
  }
  if (!MMA_INTEGER)
    activate_all((float *)values, BOARD_ROWS * MMA_VECTOR, layer->activation);
  else if (layer->activation == ACTIVATION_RELU) // residual blocks have one of these two
    activate_each((float *)values, BOARD_ROWS * MMA_VECTOR, ACTIVATION_RELU);
  else if (layer->activation == ACTIVATION_MISH)
    activate_each((float *)values, BOARD_ROWS * MMA_VECTOR, ACTIVATION_MISH);
  if (layer->to != NO_BUFFER)
    store_to_buffer(block, layer->to, b, j, values, numbers.multipliers, layer->layer.zero_point);
  if (!layer->output || !block.writes_outputs) return;
  const int width = layer->layer.n;
  const size_t first = (block.first_position * 64 + row) * width + channel;
  if (layer->output_dtype == DTYPE_FP16)
    store_to_device((Half *)layer->output + first, width, DTYPE_FP16, values);
  else
    store_to_device((float *)layer->output + first, width, DTYPE_FP32, values);
}

// `d` holds the product for the BLOCK_N channels from `first_column` on, and `numbers` the thread's
// share of theirs. The whole team calls it.
INLINE void tower_epilogue(TowerBlock block, const TowerLayer *layer, int first_column,
                           const Accumulators *d, const ChannelNumbers *numbers) {
  TowerMemory *const memory = block.memory;
  if (layer->se.squeeze.weights) {
    const SqueezeExcite se = layer->se;
    pool_channels(block, d, numbers);
    compute_se(se, layer->activation,
               (SeArrays){memory->scales, memory->shifts, memory->hidden, block.boards, BLOCK_N,
                          .in_pairs = TARGET_GPU && +BUFFER_CHANNELS > +TEAM_THREADS});
  }
  GPU_UNROLL
  for (int item = 0; item < OWN_BOARDS * OWN_VECTORS; item++) {
    const int b = item / OWN_VECTORS, j = item % OWN_VECTORS;
    if (is_computed(block, b, j) && first_column + own_channel(block, j) < layer->layer.n)
      finish_channels(block, layer, first_column, d, b, j, numbers[j]);
  }
}

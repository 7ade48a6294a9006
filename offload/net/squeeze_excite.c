// Squeeze-excitation and the skip connection after it, for a tower that is not fused. A team takes
// one position.
#include "offload/net/squeeze_excite.h"

#include "offload/net/persistent.h"
#include "offload/net/quantise.h"

// Lives in team memory.
typedef struct {
  _Alignas(Vector) float scales[MAX_SE_CHANNELS];
  float shifts[MAX_SE_CHANNELS], hidden[MAX_SE_CHANNELS];
} SeMemory;

// Global average pooling, of a board of `width` channels. A warp takes CHANNEL_MULTIPLE channels,
// or one vector if it has a single lane, and its lanes divide their vectors and the squares.
INLINE void pool_board(const void *board, int width, Dtype dtype, float *means) {
  enum { ACROSS = LANES == 1 ? 1 : CHANNEL_MULTIPLE / VECTOR_SIZE, DOWN = LANES / ACROSS };
  for (int channel = (warp_index() * ACROSS + lane_index() % ACROSS) * VECTOR_SIZE; channel < width;
       channel += WARPS * ACROSS * VECTOR_SIZE) {
    Vector sum = {0};
#pragma GCC unroll 4
    for (int i = 0; i < 64 / DOWN; i++)
      sum += load_vector(board, (i * DOWN + lane_index() / ACROSS) * width + channel, dtype);
    for (int e = 0; e < VECTOR_SIZE; e++) sum[e] = lanes_sum(sum[e], LANES - ACROSS);
    if (lane_index() < ACROSS) store_vector(means, channel, DTYPE_FP32, sum / 64);
  }
}

// Takes board number `board` of the tensors. `dtype` is a constant.
INLINE void excite_board(SqueezeExcite se, size_t board, const void *branch, int width, Dtype dtype,
                         Activation activation, void *body, Quantiser quantiser, SeMemory *memory) {
  branch = (const char *)branch + board * 64 * width * dtype_size(dtype);
  body = (char *)body + board * 64 * width * dtype_size(dtype);
  pool_board(branch, width, dtype, memory->scales);
  compute_se(se, activation, (SeArrays){memory->scales, memory->shifts, memory->hidden, 1, width});
  // A thread takes the same channels of SQUARES squares at once, so that their loads overlap.
  enum { SQUARES = 2 };
  const int apart = 64 / SQUARES * width;
  for (int at = team_thread() * VECTOR_SIZE; at < apart; at += TEAM_THREADS * VECTOR_SIZE) {
    const Vector scale = load_vector(memory->scales, at % width, DTYPE_FP32);
    const Vector shift = load_vector(memory->shifts, at % width, DTYPE_FP32);
    Vector values[SQUARES];
    UNROLL
    for (int i = 0; i < SQUARES; i++)
      values[i] = load_vector(branch, at + i * apart, dtype) * scale + shift +
                  load_vector(body, at + i * apart, dtype);
    activate_all((float *)values, SQUARES * VECTOR_SIZE, activation);
    UNROLL
    for (int i = 0; i < SQUARES; i++) store_vector(body, at + i * apart, dtype, values[i]);
    if (!quantiser.bytes) continue;
    const QuantiserColumns columns = quantiser_columns(quantiser, width, at % width);
    UNROLL
    for (int i = 0; i < SQUARES; i++)
      store_quantised(columns, board * 64 + at / width + i * 64 / SQUARES, values[i]);
  }
}

void excite(const Device *device, const SqueezeExcite *se, const void *branch, uint32_t count,
            int width, Dtype dtype, Activation activation, void *body, Quantiser quantiser) {
  TIMED_KERNEL(device);
  const float *const first = se->squeeze.weights, *const second = se->excite.weights;
  uint8_t *const bytes = quantiser.bytes;
  const float *const multipliers = quantiser.parameters;
  const int inputs = se->squeeze.inputs, hidden = se->squeeze.outputs, outputs = se->excite.outputs;
#pragma omp target teams distribute LAUNCH(device, count, 4)                                       \
    is_device_ptr(first, second, branch, body, bytes, multipliers)
  for (uint32_t i = 0; i < count; i++) {
    TEAM_VARIABLE(SeMemory, memory)
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      const SqueezeExcite layers = {{first, inputs, hidden}, {second, hidden, outputs}};
      if (dtype == DTYPE_FP16)
        excite_board(layers, i, branch, width, DTYPE_FP16, activation, body,
                     (Quantiser){bytes, multipliers}, &memory);
      else
        excite_board(layers, i, branch, width, DTYPE_FP32, activation, body, (Quantiser){0},
                     &memory);
    }
  }
}

void excite_item(const ScheduledTask *shared, int item, void *memory) {
  ITEM_NEEDS(SeMemory);
  const ScheduledTask scheduled = *shared;
  const Task *const task = &scheduled.task;
  const Step *const step = &task->step;
  grid_wait(scheduled.wait);
  NO_UNROLL
  for (uint32_t i = item; i < task->positions; i += scheduled.items) {
    excite_board(step->se, i, task->inputs[0], step->width, DTYPE_FP16, step->activation,
                 task->output, task->quantiser, memory);
    team_barrier();
  }
}

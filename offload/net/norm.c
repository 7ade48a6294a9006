// The layer norm and an embedding's gates, as a kernel of their own. A warp takes a few rows.
enum { NORM_UNROLL = 4, NORM_STORE_UNROLL = 1 };
#include "offload/net/norm.h"

#include "offload/net/persistent.h"

enum { STRIDE = LANES * VECTOR_SIZE, HELD_VECTORS = 4 };

_Static_assert(LANES != 32 || LONG_ROW_MULTIPLE == HELD_VECTORS * STRIDE, "they are the same rows");

// `at_once` rows, a constant, from `first` on. In place of those past the end it takes the last
// again.
INLINE void normalise_rows(PackedNorm norm, int first, int at_once, int end, Dtype dtype,
                           bool unpadded, void *values, Quantiser quantiser) {
  const int column = (int)(reread_team_thread() % LANES) * VECTOR_SIZE,
            count = divide_up(norm.width - column, STRIDE);
  RowShare rows[MAX_NORM_ROWS];
  UNROLL
  for (int r = 0; r < at_once; r++) {
    const unsigned row = first + r < end ? first + r : end - 1;
    rows[r] = (RowShare){(char *)values + ((size_t)row * norm.width + column) * dtype_size(dtype),
                         dtype,
                         count,
                         STRIDE,
                         column,
                         STRIDE,
                         LANES - 1,
                         unpadded,
                         row};
  }
  layer_norm(norm, rows, at_once, quantiser);
}

// The mean of each of a warp's rows, and the inverse of its deviation.
typedef struct {
  float means[MAX_NORM_ROWS], scales[MAX_NORM_ROWS];
} RowStatistics;

// Normalises `count` vectors of each lane, from `column` on, in `at_once` unpadded rows of fp16.
// Both are constants, and the vectors are read once and stay in registers. If the statistics are
// not `known`, those vectors must be the whole rows.
INLINE void normalise_in_registers(PackedNorm norm, int first, int at_once, int end, int column,
                                   int count, const RowStatistics *known, void *values,
                                   Quantiser quantiser) {
  Vector held[MAX_NORM_ROWS][HELD_VECTORS];
  Half *own[MAX_NORM_ROWS];
  RowShare rows[MAX_NORM_ROWS];
  UNROLL
  for (int r = 0; r < at_once; r++) {
    const unsigned row = first + r < end ? first + r : end - 1;
    own[r] = (Half *)values + (size_t)row * norm.width + column;
    UNROLL
    for (int i = 0; i < count; i++) held[r][i] = load_vector(own[r], i * STRIDE, DTYPE_FP16);
    rows[r] =
        (RowShare){held[r], DTYPE_FP32, count, VECTOR_SIZE, column, STRIDE, LANES - 1, true, row};
  }
  RowStatistics found;
  if (known)
    found = *known;
  else
    measure_rows(norm, rows, at_once, found.means, found.scales);

  // No store to device memory stands between the loads of the parameters, so they overlap.
  UNROLL
  for (int i = 0; i < count; i++)
    normalise_vectors(norm, rows, at_once, i, found.means, found.scales, (Quantiser){0});
  UNROLL
  for (int r = 0; r < at_once; r++) {
    UNROLL
    for (int i = 0; i < count; i++) store_vector(own[r], i * STRIDE, DTYPE_FP16, held[r][i]);
  }
  if (!quantiser.bytes) return;
  UNROLL
  for (int i = 0; i < count; i++) {
    const QuantiserColumns columns = quantiser_columns(quantiser, norm.width, column + i * STRIDE);
    UNROLL
    for (int r = 0; r < at_once; r++) store_quantised(columns, rows[r].number, held[r][i]);
  }
}

// Takes MAX_NORM_ROWS rows of `count` vectors in each lane, a constant.
INLINE void normalise_short_rows(PackedNorm norm, int first, int end, int count, void *values,
                                 Quantiser quantiser) {
  norm.width = count * STRIDE;
  normalise_in_registers(norm, first, MAX_NORM_ROWS, end, lane_index() * VECTOR_SIZE, count, NULL,
                         values, quantiser);
}

// Takes one row, whose width is a multiple of HELD_VECTORS * STRIDE.
INLINE void normalise_long_row(PackedNorm norm, int row, void *values, Quantiser quantiser) {
  const int column = lane_index() * VECTOR_SIZE;
  Half *const first = (Half *)values + (size_t)row * norm.width + column;
  const RowShare share = {first, DTYPE_FP16, norm.width / STRIDE, STRIDE, column, STRIDE, LANES - 1,
                          true,  row};
  RowStatistics statistics = {0};
  measure_rows(norm, &share, 1, statistics.means, statistics.scales);
  NO_UNROLL
  for (int at = 0; at < norm.width; at += HELD_VECTORS * STRIDE)
    normalise_in_registers(norm, row, 1, row + 1, at + column, HELD_VECTORS, &statistics, values,
                           quantiser);
}

// The usual cases get code of their own.
INLINE void normalise_block(PackedNorm norm, int block, int rows, Dtype dtype, void *values,
                            Quantiser quantiser) {
  const bool usual = dtype == DTYPE_FP16 && norm.channels == norm.width && !norm.gated;
  const PackedNorm ungated = {norm.parameters, norm.width, norm.channels, norm.epsilon};
  const int each = norm_block_rows(norm.width), start = block * each;
  const int end = start + each < rows ? start + each : rows;
  const int warp = (int)(reread_team_thread() / LANES);
  if (usual && norm.width > HELD_VECTORS * STRIDE && norm.width % (HELD_VECTORS * STRIDE) == 0) {
    NO_UNROLL
    for (int row = start + warp; row < end; row += WARPS)
      normalise_long_row(ungated, row, values, quantiser);
    return;
  }
  NO_UNROLL
  for (int first = start + warp * MAX_NORM_ROWS; first < end; first += WARPS * MAX_NORM_ROWS) {
    if (usual && norm.width == 2 * STRIDE) {
      normalise_short_rows(ungated, first, end, 2, values, quantiser);
    } else if (usual && norm.width == 3 * STRIDE) {
      normalise_short_rows(ungated, first, end, 3, values, quantiser);
    } else if (usual && norm.width == 4 * STRIDE) {
      normalise_short_rows(ungated, first, end, 4, values, quantiser);
    } else if (usual) {
      normalise_rows(ungated, first, MAX_NORM_ROWS, end, DTYPE_FP16, true, values, quantiser);
    } else {
      NO_UNROLL
      for (int r = 0; r < MAX_NORM_ROWS && first + r < end; r += 2)
        normalise_rows(norm, first + r, 2, end, dtype, false, values, quantiser);
    }
  }
}

void normalise(const Device *device, const PackedNorm *norm, int rows, Dtype dtype, void *values,
               Quantiser quantiser) {
  TIMED_KERNEL(device);
  uint8_t *const bytes = quantiser.bytes;
  const float *const multipliers = quantiser.parameters;
  const float *const parameters = norm->parameters;
  const int width = norm->width, channels = norm->channels;
  const int blocks = divide_up(rows, norm_block_rows(width));
  const float epsilon = norm->epsilon;
  const bool gated = norm->gated;
#pragma omp target teams distribute LAUNCH(device, blocks, 1)                                      \
    is_device_ptr(parameters, values, bytes, multipliers)
  for (int block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    normalise_block((PackedNorm){parameters, width, channels, epsilon, gated}, block, rows, dtype,
                    values, (Quantiser){bytes, multipliers});
  }
}

void norm_item(const ScheduledTask *shared, int item, void *memory) {
  ITEM_NEEDS(char);
  (void)memory;
  const ScheduledTask scheduled = *shared;
  const Task *const task = &scheduled.task;
  const PackedNorm norm = task->step.norm;
  grid_wait(scheduled.wait);
  NO_UNROLL
  for (int block = item; block * norm_block_rows(norm.width) < task->rows;
       block += (int)scheduled.items)
    normalise_block(norm, block, task->rows, DTYPE_FP16, task->output, task->quantiser);
}

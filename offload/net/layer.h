// The layer kernel: a convolution or a dense layer, from device memory to device memory. The GEMM
// is pipelined.h's, which adds the biases and the skip connection. This file is its epilogue.
//
// Each dtype has a file that defines KERNEL, DTYPE and MMA_DTYPE_BITS, and includes this one. DTYPE
// is that of the skip connection and the usual output, which for int8 is fp16.
#pragma once

#include "offload/gemm/pipelined.h"

#include "offload/gemm/instance.h"
#include "offload/net/activation.h"
#include "offload/net/block_norm.h"
#include "offload/net/instances.h"
#include "offload/net/quantise.h"

// Lives in team memory.
typedef struct {
  GemmMemory gemm;
  RingBarriers barriers;
  _Alignas(Vector) float norm[FUSES_NORM ? UNGATED_ROWS * BLOCK_N : 1];
} LayerMemory;

typedef struct {
  Epilogue epilogue;
  int m, n;
  const Gemm *gemm; // these two have the quantiser's parameters
  const GemmMemory *memory;
  bool unpadded; // the norm has all BLOCK_N channels; a constant
} LayerOutput;

// A run is a thread's vectors from number `first` to before `end`, in one of its rows.
typedef struct {
  int first, end; // constants
  int m, column;  // of the row, and of its vector number 0
  int columns;    // only the vectors that start within so many of that are stored
} Run;

INLINE void store_run(void *output, Dtype dtype, int n, Run run, const Vector *row) {
  char *const first = (char *)output + ((size_t)run.m * n + run.column) * dtype_size(dtype);
  UNROLL
  for (int j = run.first; j < run.end; j++)
    if (j * VECTOR_STRIDE < run.columns) store_vector(first, j * VECTOR_STRIDE, dtype, row[j]);
}

INLINE void quantise_run(LayerOutput out, Run run, const Vector *row) {
  uint8_t *const first =
      out.epilogue.quantiser.bytes + (size_t)run.m * quantised_pitch(out.n) + run.column;
  UNROLL
  for (int j = run.first; j < run.end; j++) {
    const Vector scaled =
        row[j] * column_vector(out.gemm, out.memory, EPILOGUE_ROW, run.column, j) +
        column_vector(out.gemm, out.memory, EPILOGUE_ROW + 1, run.column, j);
    if (j * VECTOR_STRIDE < run.columns) store_bytes(first + j * VECTOR_STRIDE, scaled);
  }
}

// Finishes the same run of each of the thread's rows. With a norm that is the whole row.
INLINE void finish_runs(LayerOutput out, const Accumulators *d, Run run, BlockPart part) {
  const Epilogue epilogue = out.epilogue;
  const int first_row = run.m;
  GPU_UNROLL
  for (int i = 0; i < OWN_ROWS; i++) {
    if (!has_row(part, i)) continue;
    Vector row[OWN_VECTORS];
    UNROLL
    for (int j = run.first; j < run.end; j++) row[j] = get_accumulators(d, i, j);
    activate_all((float *)&row[run.first], (run.end - run.first) * VECTOR_SIZE,
                 epilogue.activation);
    if (epilogue.norm.channels > 0) normalise_row(epilogue.norm, row, run.column, out.unpadded);
    run.m = first_row + own_row_step(i);
    run.columns = own_columns(part, run.m < out.m ? out.n - run.column : 0);
    if (MMA_INTEGER && epilogue.quantiser.bytes) quantise_run(out, run, row);
    if (!MMA_INTEGER || epilogue.output) {
      // NOLINTNEXTLINE(misc-redundant-expression): DTYPE differs between the instances
      if (DTYPE == DTYPE_FP16 && epilogue.dtype == DTYPE_FP16)
        store_run(epilogue.output, DTYPE_FP16, out.n, run, row);
      else
        store_run(epilogue.output, DTYPE_FP32, out.n, run, row);
    }
    // Or the compiler keeps the norm's parameters in registers for the next row, and spills.
    if (MMA_UNITS && epilogue.norm.channels > 0) warp_barrier();
  }
}

// On matrix units, long rows with no norm are taken in short runs, which need few registers and
// spread the stores among the arithmetic.
enum { LONG_ROWS = MMA_UNITS && FUSES_NORM, RUN_VECTORS = LONG_ROWS ? 2 : OWN_VECTORS };

INLINE void finish_without_norm(LayerOutput out, Dtype dtype, Activation activation,
                                const Accumulators *d, int row, int column, BlockPart part) {
  out.epilogue =
      (Epilogue){out.epilogue.output, dtype, activation, .quantiser = out.epilogue.quantiser};
  UNROLL
  for (int first = 0; first < OWN_VECTORS; first += RUN_VECTORS)
    if (!LONG_ROWS || first * VECTOR_STRIDE < part.columns)
      finish_runs(out, d, (Run){first, first + RUN_VECTORS, row, column}, part);
}

// The commonest epilogues get copies with no branches. The general one is long, and the jumps over
// its unused parts miss the instruction cache.
INLINE void layer_epilogue(const void *context, const Accumulators *d, int row, int column,
                           BlockPart part) {
  LayerOutput out = *(const LayerOutput *)context;
  // NOLINTBEGIN(clang-analyzer-deadcode.DeadStores): only targets with matrix units read these
  const Activation activation = out.epilogue.activation;
  const bool normed = out.epilogue.norm.channels > 0, usual = out.epilogue.dtype == DTYPE;
  const bool quantised = out.epilogue.quantiser.bytes, stored = !MMA_INTEGER || out.epilogue.output;
  const bool common = MMA_UNITS && !normed && usual;
  // In int8 a result is usually either stored, or activated and quantised.
  const bool activated = common && (!MMA_INTEGER || (quantised && !stored));
  // NOLINTEND(clang-analyzer-deadcode.DeadStores)
  const Run whole = {0, OWN_VECTORS, row, column};
  if (common && stored && !quantised && activation == ACTIVATION_NONE) {
    finish_without_norm(out, DTYPE, ACTIVATION_NONE, d, row, column, part);
  } else if (!MMA_INTEGER && activated && activation == ACTIVATION_RELU) {
    finish_without_norm(out, DTYPE, ACTIVATION_RELU, d, row, column, part);
  } else if (LONG_ROWS && activated && activation == ACTIVATION_SQUARED_RELU) {
    finish_without_norm(out, DTYPE, ACTIVATION_SQUARED_RELU, d, row, column, part);
  } else if (LONG_ROWS && activated && activation == ACTIVATION_MISH) {
    finish_without_norm(out, DTYPE, ACTIVATION_MISH, d, row, column, part);
  } else if (LONG_ROWS && normed && (MMA_INTEGER || (usual && activation == ACTIVATION_NONE))) {
    out.epilogue.dtype = DTYPE;
    out.epilogue.activation = ACTIVATION_NONE;
    if (out.epilogue.norm.channels == BLOCK_N) { // a copy of its own, with no mask
      out.unpadded = true;
      finish_runs(out, d, whole, part);
    } else {
      finish_runs(out, d, whole, part);
    }
  } else if (LONG_ROWS && (MMA_INTEGER || out.gemm->wait)) {
    finish_without_norm(out, out.epilogue.dtype, activation, d, row, column, part);
  } else {
    finish_runs(out, d, whole, part);
  }
}

void KERNEL(apply_layer)(const Device *device, GemmShape shape, const PackedLayer *layer,
                         LayerInput input, Epilogue epilogue) {
  const void *const a = input.values, *const skip = epilogue.skip;
  void *const weights = layer->weights, *const output = epilogue.output;
  float *const biases = layer->biases;
  const float *const parameters = epilogue.norm.parameters;
  // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): only int8 reads it
  uint8_t *const bytes = epilogue.quantiser.bytes;
  const float *const multipliers = epilogue.quantiser.parameters;
  const int m = input.rows, n = layer->n, k = layer->k, taps = layer->taps, pitch = input.pitch;
  const int zero_point = layer->zero_point;
  const int channels = epilogue.norm.channels;
  const float epsilon = epilogue.norm.epsilon;
  const Activation activation = epilogue.activation;
  const Dtype dtype = epilogue.dtype;
  const int sequences = sequence_count(device, shape, m, layer);
  const int teams = device_teams(device, sequences);
#pragma omp target teams distribute LAUNCH(device, teams, TEAMS_PER_UNIT)                          \
    is_device_ptr(a, weights, biases, skip, parameters, output, bytes, multipliers)
  for (int team = 0; team < teams; team++) {
    TEAM_VARIABLE(LayerMemory, memory)
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      const PackedNorm norm =
          stage_norm((PackedNorm){parameters, n, channels, epsilon}, memory.norm);
      const Gemm gemm = {
          a,    m,     pitch / MMA_PACKING, {weights, biases, k / MMA_PACKING, n, taps, zero_point},
          skip, DTYPE, multipliers};
      const LayerOutput out = {
          {output, dtype, activation, .norm = norm, .quantiser = {MMA_INTEGER ? bytes : NULL}},
          m,
          n,
          &gemm,
          &memory.gemm};
      open_gemm_barriers(&memory.barriers);
      pipelined_gemm(&gemm, block_width(&gemm), sequences, team, teams, &memory.gemm,
                     &memory.barriers, layer_epilogue, &out);
      close_gemm_barriers(&memory.barriers);
    }
  }
}

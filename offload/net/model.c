#include "offload/net/model.h"

#include "offload/platform/matrix.h"
#include "src/base/array.h"

void *pool_alloc(Pool *pool, size_t bytes) {
  void *memory = NULL;
  if (!pool->failed && GROW(pool->blocks, pool->capacity, pool->count + 1))
    memory = device_alloc(pool->device, bytes);
  if (memory)
    pool->blocks[pool->count++] = memory;
  else
    pool->failed = true;
  return memory;
}

void pool_free(Pool *pool) {
  for (size_t i = 0; i < pool->count; i++) device_free(pool->device, pool->blocks[i]);
  free((void *)pool->blocks);
}

Padding padding_of(int numbers, int groups) {
  return (Padding){groups, (numbers / groups + MATRIX_STEP - 1) / MATRIX_STEP * MATRIX_STEP};
}

static float *upload(Pool *pool, const float *numbers, size_t count) {
  float *const shared = numbers ? pool_alloc(pool, count * sizeof *numbers) : NULL;
  if (!shared || !device_upload(pool->device, shared, numbers, count * sizeof *numbers))
    pool->failed = true;
  return shared;
}

float *pack_numbers(Model *model, const float *numbers, size_t count) {
  return upload(model->pool, numbers, count);
}

// Copies `count` numbers that stand `stride` apart into a padded row. NULL stands for ones.
static void spread(const float *numbers, int count, int stride, Padding padding, float *row) {
  const int each = count / padding.groups;
  for (int i = 0; i < count; i++)
    row[i / each * padding.padded + i % each] = numbers ? numbers[i * stride] : 1;
}

PackedLayer pack_layer(Model *model, const Layer *layer, int input_width, Padding outputs) {
  Pool *const pool = model->pool;
  // A dense layer over a board reads its 64 squares as one long row.
  const int taps = layer->taps == 9 ? 9 : 1;
  PackedLayer packed = {.depth = input_width * layer->taps / taps,
                        .width = outputs.groups * outputs.padded,
                        .taps = taps};
  packed.weights = pool_alloc(pool, sizeof(float) * taps * packed.depth * packed.width);
  float *const biases = calloc(packed.width, sizeof *biases);
  if (biases) spread(layer->biases, layer->outputs, 1, outputs, biases);
  packed.biases = upload(pool, biases, packed.width);
  free(biases);

  Pool scratch = {.device = pool->device, .failed = pool->failed};
  const float *const raw =
      upload(&scratch, layer->weights, (size_t)layer->outputs * layer->inputs * layer->taps);
  pool->failed = scratch.failed;
  if (!pool->failed) pack_weights(pool->device, layer, outputs.groups, raw, model->half, &packed);
  pool_free(&scratch);
  return packed;
}

// Writes a dense layer as Excitation wants it, and returns the end.
static float *transpose(const Layer *layer, float *next) {
  for (int input = 0; input < layer->inputs; input++)
    for (int output = 0; output < layer->outputs; output++)
      *next++ = layer->weights[output * layer->inputs + input];
  memcpy(next, layer->biases, layer->outputs * sizeof *next);
  return next + layer->outputs;
}

Excitation pack_excitation(Model *model, const Residual *block) {
  const size_t channels = block->squeeze.inputs, squeezed = block->squeeze.outputs;
  const size_t count = (channels + 1) * squeezed + (squeezed + 1) * 2 * channels;
  float *const arranged = malloc(count * sizeof(float));
  if (arranged) transpose(&block->excite, transpose(&block->squeeze, arranged));
  const Excitation packed = {upload(model->pool, arranged, count), (int)channels, (int)squeezed};
  free(arranged);
  return packed;
}

PackedNorm pack_norm(Model *model, const Norm *norm, int channels, Padding padding,
                     const Embedding *gates) {
  const size_t width = (size_t)padding.groups * padding.padded,
               count = width * (gates ? 3 + 2 * 64 : 3);
  float *const rows = calloc(count, sizeof *rows);
  if (rows) {
    spread(NULL, channels, 1, padding, rows);
    spread(norm->gammas, channels, 1, padding, rows + width);
    spread(norm->betas, norm->width, 1, padding, rows + 2 * width);
    for (int square = 0; gates && square < 64; square++) {
      spread(gates->gate_scales + square, channels, 64, padding, rows + (3 + 2 * square) * width);
      spread(gates->gate_shifts + square, channels, 64, padding, rows + (4 + 2 * square) * width);
    }
  }
  const PackedNorm packed = {upload(model->pool, rows, count), (int)width, norm->width,
                             norm->epsilon, gates != NULL};
  free(rows);
  return packed;
}

uint32_t allocate_slots(Model *model, uint32_t most) {
  size_t each = 1;
  for (Slot slot = BODY; slot < SLOT_COUNT; slot++) each += model->slot_bytes[slot];
  const size_t fitting = device_default_memory(model->pool->device) / 2 / each;
  const uint32_t batch = fitting > most ? most : fitting > 0 ? (uint32_t)fitting : 1;
  for (Slot slot = BODY; slot < SLOT_COUNT; slot++)
    if (model->slot_bytes[slot] > 0)
      model->slots[slot] = pool_alloc(model->pool, batch * model->slot_bytes[slot]);
  model->heads.logits = model->slots[LOGITS];
  model->heads.keys = model->slots[POLICY_KEYS];
  model->heads.value = model->slots[VALUE];
  model->heads.moves_left = model->slots[MOVES_LEFT];
  return batch;
}

void run_model(const Model *model, const History *histories, uint32_t count) {
  const Device *const device = model->pool->device;
  const bool half = model->half;
  for (const Step *step = model->steps; step < model->steps + model->step_count; step++) {
    void *const output = model->slots[step->output];
    const void *const in[] = {model->slots[step->inputs[0]], model->slots[step->inputs[1]],
                              model->slots[step->inputs[2]]};
    const int rows = (int)count * step->rows;
    switch (step->operation) {
    case WRITE_PLANES:
      write_planes(device, histories, count, model->net->input_format, step->planes, step->width,
                   half, output);
      break;
    case APPLY_LAYER:
      apply_layer(device, &step->layer, in[0], rows, half,
                  (Finish){step->activation, in[1], step->fp32}, output);
      break;
    case EXCITE:
      excite(device, &step->excitation, in[0], count, step->width, half, step->activation, output);
      break;
    case NORMALISE: normalise(device, &step->norm, rows, half, output); break;
    case ATTEND: attend(device, step->attention, count, half, output, in[0], in[1], in[2]); break;
    }
  }
}

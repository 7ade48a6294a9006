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

static int padded(int channels) { return (channels + MATRIX_STEP - 1) / MATRIX_STEP * MATRIX_STEP; }

static void upload(Pool *pool, void *to, const float *from, size_t count) {
  if (!pool->failed) pool->failed = !device_upload(pool->device, to, from, count * sizeof *from);
}

static PackedLayer pack_layer(Pool *pool, const Layer *layer, bool half) {
  // A dense layer over a board reads its 64 squares as one long row.
  const int taps = layer->taps == 9 ? 9 : 1;
  PackedLayer packed = {.depth = padded(layer->inputs) * layer->taps / taps,
                        .width = padded(layer->outputs),
                        .taps = taps};
  packed.weights = pool_alloc(pool, sizeof(float) * taps * packed.depth * packed.width);
  packed.biases = pool_alloc(pool, sizeof(float) * packed.width);
  const size_t count = (size_t)layer->outputs * layer->inputs * layer->taps;
  Pool scratch = {.device = pool->device, .failed = pool->failed};
  float *const raw = pool_alloc(&scratch, count * sizeof *raw);
  upload(&scratch, raw, layer->weights, count);
  pool->failed = scratch.failed;
  if (!pool->failed) {
    pack_weights(pool->device, layer, raw, half, &packed);
    device_zero(pool->device, packed.biases, sizeof(float) * packed.width);
    upload(pool, packed.biases, layer->biases, layer->outputs);
  }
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

static Excitation pack_excitation(Pool *pool, const Residual *block) {
  const size_t channels = block->squeeze.inputs, squeezed = block->squeeze.outputs;
  if (squeezed == 0) return (Excitation){0};
  const size_t count = (channels + 1) * squeezed + (squeezed + 1) * 2 * channels;
  float *const weights = pool_alloc(pool, count * sizeof(float));
  float *const arranged = malloc(count * sizeof(float));
  if (arranged) {
    transpose(&block->excite, transpose(&block->squeeze, arranged));
    upload(pool, weights, arranged, count);
  } else {
    pool->failed = true;
  }
  free(arranged);
  return (Excitation){weights, (int)channels, (int)squeezed};
}

static PackedHead pack_head(Pool *pool, const Head *head, bool half, uint32_t batch) {
  PackedHead packed = {0};
  if (head->output.outputs == 0) return packed;
  packed.embedding = pack_layer(pool, &head->embedding, half);
  packed.hidden = pack_layer(pool, &head->hidden, half);
  packed.output = pack_layer(pool, &head->output, half);
  packed.results = pool_alloc(pool, sizeof(float) * batch * MATRIX_STEP);
  return packed;
}

static int wider(int width, const PackedLayer *layer) {
  return layer->width > width ? layer->width : width;
}

void load_model(Pool *pool, const rk_net *net, bool half, uint32_t batch, Model *model) {
  model->net = net;
  model->half = half;
  model->input = pack_layer(pool, &net->input, half);
  int widest = wider(PADDED_PLANES, &model->input);
  for (int i = 0; i < net->block_count; i++) {
    model->blocks[i].first = pack_layer(pool, &net->blocks[i].first, half);
    model->blocks[i].second = pack_layer(pool, &net->blocks[i].second, half);
    model->blocks[i].excitation = pack_excitation(pool, &net->blocks[i]);
    widest = wider(widest, &model->blocks[i].first);
  }
  model->policy_hidden = pack_layer(pool, &net->policy_hidden, half);
  model->policy_output = pack_layer(pool, &net->policy_output, half);
  model->value = pack_head(pool, &net->value, half, batch);
  model->moves_left = pack_head(pool, &net->moves_left, half, batch);
  widest = wider(wider(widest, &model->value.embedding), &model->moves_left.embedding);
  widest = wider(widest, &model->policy_hidden);

  // A head's hidden layer fits too: MAX_CHANNELS is less than 64 squares of PADDED_PLANES.
  const size_t squares = (size_t)batch * 64;
  model->tower = pool_alloc(pool, squares * model->input.width * number_size(half));
  for (int i = 0; i < 2; i++)
    model->work[i] = pool_alloc(pool, squares * widest * number_size(half));
  model->policy = pool_alloc(pool, squares * model->policy_output.width * sizeof(float));
}

static void run_head(const Device *device, const Model *model, const PackedHead *head, int count,
                     Activation last) {
  const Finish inner = {model->net->activation};
  void *const *const work = model->work;
  apply_layer(device, &head->embedding, model->tower, count * 64, model->half, inner, work[0]);
  apply_layer(device, &head->hidden, work[0], count, model->half, inner, work[1]);
  apply_layer(device, &head->output, work[1], count, model->half, (Finish){last, .fp32 = true},
              head->results);
}

HeadOutputs run_model(const Device *device, const Model *model, const History *histories,
                      uint32_t count) {
  const Activation activation = model->net->activation;
  const Finish inner = {activation};
  const bool half = model->half;
  const int rows = (int)count * 64;
  void *const tower = model->tower, *const *const work = model->work;

  write_planes(device, histories, count, half, work[0]);
  apply_layer(device, &model->input, work[0], rows, half, inner, tower);
  for (int i = 0; i < model->net->block_count; i++) {
    const PackedResidual *const block = &model->blocks[i];
    apply_layer(device, &block->first, tower, rows, half, inner, work[0]);
    if (block->excitation.squeezed > 0) {
      apply_layer(device, &block->second, work[0], rows, half, (Finish){ACTIVATION_NONE}, work[1]);
      excite(device, &block->excitation, work[1], count, model->input.width, half, activation,
             tower);
    } else {
      apply_layer(device, &block->second, work[0], rows, half, (Finish){activation, tower}, tower);
    }
  }
  apply_layer(device, &model->policy_hidden, tower, rows, half, inner, work[0]);
  apply_layer(device, &model->policy_output, work[0], rows, half,
              (Finish){ACTIVATION_NONE, .fp32 = true}, model->policy);
  run_head(device, model, &model->value, (int)count, ACTIVATION_NONE);
  if (model->moves_left.results)
    run_head(device, model, &model->moves_left, (int)count, ACTIVATION_RELU);
  return (HeadOutputs){model->policy, model->value.results, model->moves_left.results,
                       model->policy_output.width, rk_net_has_wdl(model->net)};
}

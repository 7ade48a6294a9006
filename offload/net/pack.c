#include "offload/net/pack.h"

#include <stdlib.h>
#include <string.h>

Padding padding_of(int numbers, int groups) {
  return (Padding){groups, divide_up(numbers / groups, CHANNEL_MULTIPLE) * CHANNEL_MULTIPLE};
}

static float *upload(Pool *pool, const float *numbers, size_t count) {
  return pool_upload(pool, numbers, count * sizeof *numbers);
}

// Copies `count` numbers that stand `stride` apart into a padded row. NULL stands for ones.
static void copy_padded(const float *numbers, int count, int stride, Padding padding, float *row) {
  const int each = count / padding.groups;
  for (int i = 0; i < count; i++)
    row[i / each * padding.padded + i % each] = numbers ? numbers[i * stride] : 1;
}

// `scales` is NULL but in int8.
static PackedLayer pack_with_scales(Pool *pool, const GemmKernel *kernel, const Layer *layer,
                                    const float *scales, int input_width, Padding outputs) {
  // A dense layer over a board reads its 64 squares as one long row.
  const int taps = layer->taps == 9 ? 9 : 1;
  PackedLayer packed = {
      .k = input_width * layer->taps / taps, .n = outputs.groups * outputs.padded, .taps = taps};
  const size_t bytes = packed_bytes(&packed, kernel->shape);
  packed.weights = pool_alloc(pool, bytes);
  if (packed.weights) device_zero(pool->device, packed.weights, bytes);
  const size_t count = (size_t)packed.n * (scales ? 2 : 1);
  float *const biases = calloc(count, sizeof *biases);
  if (biases) copy_padded(layer->biases, layer->outputs, 1, outputs, biases);
  if (biases && scales) copy_padded(scales, layer->outputs, 1, outputs, biases + packed.n);
  packed.biases = upload(pool, biases, count);
  free(biases);

  Pool scratch = {.device = pool->device, .failed = pool->failed};
  const float *const raw =
      upload(&scratch, layer->weights, (size_t)layer->outputs * layer->inputs * layer->taps);
  pool->failed = scratch.failed;
  if (!pool->failed)
    pack_weights(pool->device, kernel,
                 (RawWeights){raw, layer->outputs, layer->inputs, layer->taps, outputs.groups},
                 &packed);
  pool_free(&scratch);
  return packed;
}

PackedLayer pack_layer(Pool *pool, const GemmKernel *kernel, const Layer *layer, int input_width,
                       Padding outputs) {
  return pack_with_scales(pool, kernel, layer, NULL, input_width, outputs);
}

PackedLayer pack_quantised(Pool *pool, const GemmKernel *kernel, const QuantisedLayer *quantised,
                           int input_width, Padding outputs) {
  Layer layer = quantised->layer;
  const size_t depth = (size_t)layer.inputs * layer.taps;
  const double offset = kernel->shape.a_offset;
  layer.biases = malloc(layer.outputs * sizeof(float));
  pool->failed |= !layer.biases;
  if (!layer.biases) return (PackedLayer){0};
  for (int output = 0; output < layer.outputs; output++) {
    double sum = 0;
    for (size_t i = 0; offset > 0 && i < depth; i++) sum += layer.weights[output * depth + i];
    layer.biases[output] =
        (float)(quantised->layer.biases[output] + offset * sum * quantised->scales[output]);
  }
  PackedLayer packed = pack_with_scales(pool, kernel, &layer, quantised->scales,
                                        quantised_pitch(input_width), outputs);
  packed.zero_point = quantised->zero_point;
  free(layer.biases);
  return packed;
}

Layer join_layers(const Layer *const *layers, int count) {
  Layer all = *layers[0];
  const size_t outputs = all.outputs, weights = outputs * all.inputs * all.taps;
  all.outputs *= count;
  all.weights = malloc(count * (weights + outputs) * sizeof(float));
  if (!all.weights) return all;
  all.biases = all.weights + count * weights;
  for (int i = 0; i < count; i++) {
    memcpy(all.weights + i * weights, layers[i]->weights, weights * sizeof(float));
    memcpy(all.biases + i * outputs, layers[i]->biases, outputs * sizeof(float));
  }
  return all;
}

SmallLayer pack_small_layer(Pool *pool, const Layer *layer, bool feeds_another) {
  const size_t inputs = (layer->inputs + 3) / 4 * 4;
  const size_t outputs = feeds_another ? (layer->outputs + 3) / 4 * 4 : layer->outputs;
  float *const numbers = calloc((inputs + 1) * outputs, sizeof *numbers);
  for (int output = 0; numbers && output < layer->outputs; output++) {
    for (int input = 0; input < layer->inputs; input++)
      numbers[(input / 4 * outputs + output) * 4 + input % 4] =
          layer->weights[output * layer->inputs + input];
    numbers[inputs * outputs + output] = layer->biases[output];
  }
  const SmallLayer packed = {upload(pool, numbers, (inputs + 1) * outputs), (int)inputs,
                             (int)outputs};
  free(numbers);
  return packed;
}

PackedNorm pack_norm(Pool *pool, const Norm *norm, int channels, Padding padding,
                     const Embedding *gates) {
  const size_t width = (size_t)padding.groups * padding.padded,
               count = width * (gates ? 3 + 2 * 64 : 3);
  float *const rows = calloc(count, sizeof *rows);
  if (rows) {
    copy_padded(NULL, channels, 1, padding, rows);
    copy_padded(norm->gammas, channels, 1, padding, rows + width);
    copy_padded(norm->betas, norm->width, 1, padding, rows + 2 * width);
    for (int square = 0; gates && square < 64; square++) {
      copy_padded(gates->gate_scales + square, channels, 64, padding,
                  rows + (3 + 2 * square) * width);
      copy_padded(gates->gate_shifts + square, channels, 64, padding,
                  rows + (4 + 2 * square) * width);
    }
  }
  const PackedNorm packed = {upload(pool, rows, count), (int)width, norm->width, norm->epsilon,
                             gates != NULL};
  free(rows);
  return packed;
}

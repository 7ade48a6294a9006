#include <math.h>
#include <stdlib.h>

#include "src/base/message.h"
#include "src/base/random.h"
#include "src/net/network.h"

// The widths that a NetShape leaves open. None is a multiple of a tile.
enum { NARROW = 5, HEAD_CHANNELS = 12, HIDDEN = 40 };

typedef struct {
  rk_net *net;
  Random random;
  bool failed;
} Maker;

static void scatter(Maker *maker, float *numbers, int count, float mean, float reach) {
  maker->failed |= !numbers;
  for (int i = 0; numbers && i < count; i++)
    numbers[i] = mean + reach * random_signed(&maker->random);
}

// With inputs of mean square 1, the outputs have a deviation of about `gain`.
static void make_layer(Maker *maker, Layer *layer, int inputs, int outputs, int taps, float gain) {
  allocate_layer(maker->net, layer, inputs, outputs, taps);
  scatter(maker, layer->weights, outputs * inputs * taps, 0,
          gain * sqrtf(3.0F / (float)(inputs * taps)));
  scatter(maker, layer->biases, outputs, 0, 0.3F);
}

static void make_norm(Maker *maker, Norm *norm, int width) {
  allocate_norm(maker->net, norm, width, 1e-3F);
  scatter(maker, norm->gammas, width, 1, 0.3F);
  scatter(maker, norm->betas, width, 0, 0.3F);
}

static void make_feed_forward(Maker *maker, FeedForward *f, int channels, Activation activation) {
  make_layer(maker, &f->hidden, channels, channels + HIDDEN, 1, 1);
  make_layer(maker, &f->output, channels + HIDDEN, channels, 1, 0.5F);
  make_norm(maker, &f->norm, channels);
  f->activation = activation;
}

static void make_encoder(Maker *maker, Encoder *e, int channels, int heads, Activation activation) {
  Layer *const square[] = {&e->query, &e->key, &e->value, &e->output};
  e->heads = heads;
  for (int i = 0; i < 4; i++) make_layer(maker, square[i], channels, channels, 1, 1);
  make_norm(maker, &e->norm, channels);
  make_feed_forward(maker, &e->feed_forward, channels, activation);
  make_layer(maker, &e->smolgen.compress, channels, NARROW, 1, 1);
  make_layer(maker, &e->smolgen.first, NARROW, HIDDEN, 64, 1);
  make_norm(maker, &e->smolgen.first_norm, HIDDEN);
  make_layer(maker, &e->smolgen.second, HIDDEN, heads * HEAD_CHANNELS, 1, 1);
  make_norm(maker, &e->smolgen.second_norm, heads * HEAD_CHANNELS);
}

// The encoders take the other activations in turn.
static void make_encoder_body(Maker *maker, NetShape shape) {
  rk_net *const net = maker->net;
  Embedding *const embedding = &net->embedding;
  const int channels = shape.channels;
  net->smolgen_activation = ACTIVATION_SWISH;
  make_layer(maker, &net->smolgen, HEAD_CHANNELS, 64 * 64, 1, 1);
  make_layer(maker, &embedding->position, MEN_PLANES, 64 * NARROW, 64, 4);
  make_layer(maker, &embedding->position_input, NARROW, channels, 1, 1);
  make_norm(maker, &embedding->norm, channels);
  scatter(maker, embedding->gate_scales = allocate_numbers(net, 64 * channels), 64 * channels, 1,
          0.3F);
  scatter(maker, embedding->gate_shifts = allocate_numbers(net, 64 * channels), 64 * channels, 0,
          0.3F);
  make_feed_forward(maker, &embedding->feed_forward, channels, ACTIVATION_SQUARED_RELU);
  net->stack.count = shape.blocks;
  for (int i = 0; i < shape.blocks; i++)
    make_encoder(maker, &net->stack.encoders[i], channels, shape.heads, ACTIVATION_TANH + i % 3);
}

static void make_tower(Maker *maker, NetShape shape) {
  const int channels = shape.channels;
  maker->net->block_count = shape.blocks;
  for (Residual *block = maker->net->blocks; block < maker->net->blocks + shape.blocks; block++) {
    make_layer(maker, &block->first, channels, channels, 9, 1.4F);
    make_layer(maker, &block->second, channels, channels, 9, 1 / sqrtf((float)shape.blocks));
    if (shape.squeezed == 0) continue;
    make_layer(maker, &block->squeeze, channels, shape.squeezed, 1, 1.4F);
    make_layer(maker, &block->excite, shape.squeezed, 2 * channels, 1, 0.5F);
  }
}

static void make_policy(Maker *maker, NetShape shape, Policy *policy) {
  const int channels = shape.channels;
  policy->kind = shape.policy;
  policy->activation = shape.activation;
  if (shape.policy == POLICY_CLASSICAL) {
    make_layer(maker, &policy->hidden, channels, NARROW, 1, 1.4F);
    make_layer(maker, &policy->output, NARROW, RK_POLICY_SIZE, 64, 1.4F);
  } else if (shape.policy == POLICY_CONVOLUTION) {
    make_layer(maker, &policy->hidden, channels, channels, 9, 1.4F);
    make_layer(maker, &policy->output, channels, POLICY_CHANNELS, 9, 1.4F);
  } else {
    make_layer(maker, &policy->hidden, channels, HIDDEN, 1, 1.4F);
    make_layer(maker, &policy->query, HIDDEN, HEAD_CHANNELS, 1, 1);
    make_layer(maker, &policy->key, HIDDEN, HEAD_CHANNELS, 1, 1);
    make_layer(maker, &policy->promotion, HEAD_CHANNELS, 4, 1, 1);
  }
}

static void make_head(Maker *maker, Head *head, int channels, int outputs) {
  make_layer(maker, &head->embedding, channels, HEAD_CHANNELS, 1, 1.4F);
  make_layer(maker, &head->hidden, HEAD_CHANNELS, HIDDEN, 64, 1.4F);
  make_layer(maker, &head->output, HIDDEN, outputs, 1, 1);
}

rk_status random_net(NetShape shape, uint64_t seed, rk_net **net, rk_message *message) {
  rk_net *const made = *net = calloc(1, sizeof *made);
  if (!made) return out_of_memory(message);
  Maker maker = {made, {seed}};
  const int channels = shape.channels, taps = shape.heads ? 1 : 9;
  made->input_format = shape.input_format;
  made->activation = shape.activation;
  make_layer(&maker, &made->input, INPUT_PLANES, channels, taps, 4);
  for (int i = 0; !maker.failed && i < channels * INPUT_PLANES * taps; i++)
    if (i / taps % INPUT_PLANES == CLOCK_PLANE) made->input.weights[i] /= 100;
  (shape.heads ? make_encoder_body : make_tower)(&maker, shape);
  make_policy(&maker, shape, &made->policy);
  make_head(&maker, &made->value, channels, shape.wdl ? 3 : 1);
  if (shape.moves_left) make_head(&maker, &made->moves_left, channels, 1);
  if (maker.failed) {
    rk_net_free(made);
    *net = NULL;
    return out_of_memory(message);
  }
  if (shape.moves_left) made->moves_left.output.biases[0] = 10; // clear of its ReLU
  return RK_OK;
}

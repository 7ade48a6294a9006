#include <math.h>
#include <stdlib.h>

#include "src/base/message.h"
#include "src/base/random.h"
#include "src/net/network.h"

enum { CLOCK_PLANE = 109, HEAD_CHANNELS = 12, HEAD_HIDDEN = 40 };

typedef struct {
  Random random;
  bool failed;
} Maker;

// With inputs of mean square 1, the outputs have a deviation of about `gain`.
static void make_layer(Maker *maker, Layer *layer, int inputs, int outputs, int taps, float gain) {
  maker->failed |= !allocate_layer(layer, inputs, outputs, taps);
  if (maker->failed) return;
  const float scale = gain * sqrtf(3.0F / (float)(inputs * taps));
  for (int i = 0; i < outputs * inputs * taps; i++)
    layer->weights[i] = scale * random_signed(&maker->random);
  for (int i = 0; i < outputs; i++) layer->biases[i] = 0.3F * random_signed(&maker->random);
}

static void make_head(Maker *maker, Head *head, int channels, int outputs) {
  make_layer(maker, &head->embedding, channels, HEAD_CHANNELS, 1, 1.4F);
  make_layer(maker, &head->hidden, HEAD_CHANNELS, HEAD_HIDDEN, 64, 1.4F);
  make_layer(maker, &head->output, HEAD_HIDDEN, outputs, 1, 1);
}

rk_status random_net(NetShape shape, uint64_t seed, rk_net **net, rk_message *message) {
  rk_net *const made = *net = calloc(1, sizeof *made);
  if (!made) return out_of_memory(message);
  Maker maker = {{seed}};
  const int channels = shape.channels;
  made->activation = shape.activation;
  made->block_count = shape.blocks;
  make_layer(&maker, &made->input, INPUT_PLANES, channels, 9, 4);
  for (int i = 0; !maker.failed && i < channels * INPUT_PLANES * 9; i++)
    if (i / 9 % INPUT_PLANES == CLOCK_PLANE) made->input.weights[i] /= 100;

  for (Residual *block = made->blocks; block < made->blocks + shape.blocks; block++) {
    make_layer(&maker, &block->first, channels, channels, 9, 1.4F);
    make_layer(&maker, &block->second, channels, channels, 9, 1 / sqrtf((float)shape.blocks));
    if (shape.squeezed == 0) continue;
    make_layer(&maker, &block->squeeze, channels, shape.squeezed, 1, 1.4F);
    make_layer(&maker, &block->excite, shape.squeezed, 2 * channels, 1, 0.5F);
  }
  make_layer(&maker, &made->policy_hidden, channels, channels, 9, 1.4F);
  make_layer(&maker, &made->policy_output, channels, POLICY_CHANNELS, 9, 1.4F);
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

// A network as every backend is given it: checked, in fp32, with batch norms folded in.
#pragma once

#include <rookery/rookery.h>

enum {
  INPUT_PLANES = 112,
  POLICY_CHANNELS = 73, // those that moves use
  MAX_CHANNELS = 2048,  // of any layer
  MAX_BLOCKS = 256,
};

typedef enum { ACTIVATION_NONE, ACTIVATION_RELU, ACTIVATION_MISH } Activation;

// Each output reads `taps` values of each input channel: 9 in a 3x3 convolution, 64 in a dense
// layer over a whole board, otherwise 1. A layer that the network lacks has no outputs.
typedef struct {
  int inputs, outputs, taps;
  float *weights; // [outputs][inputs][taps]
  float *biases;
} Layer;

typedef struct {
  Layer first, second;
  Layer squeeze, excite;
} Residual;

// Value or moves left.
typedef struct {
  Layer embedding, hidden, output;
} Head;

struct rk_net {
  Activation activation;
  Layer input;
  int block_count;
  Residual blocks[MAX_BLOCKS];
  Layer policy_hidden, policy_output;
  Head value, moves_left;
};

// Sets the shape and allocates zeros. False if there is no memory.
bool allocate_layer(Layer *layer, int inputs, int outputs, int taps);

typedef struct {
  int blocks, channels, squeezed; // `squeezed` is 0 for no squeeze-excitation
  Activation activation;
  bool wdl, moves_left;
} NetShape;

// A network with seeded random weights, which keep its activations near 1.
rk_status random_net(NetShape shape, uint64_t seed, rk_net **net, rk_message *message);

// Chooses a layer's scales in int8 from the statistics of its input, and rounds its weights.
// docs/networks.md describes the scheme.
#pragma once

#include "offload/net/statistics.h"

typedef struct {
  Layer layer;      // its weights are whole numbers, and its biases allow for the zero points
  float *scales;    // of each output's sums
  float *quantiser; // the parameters of a Quantiser for its input
  int zero_point;   // a convolution's, which all its input channels have
} QuantisedLayer;

// Free `quantised->layer.weights` afterwards, which holds the other arrays too. `activation` is the
// one that a convolution's input has had. False if there is no memory.
bool quantise_layer(const Layer *layer, ChannelStatistics input, Activation activation,
                    QuantisedLayer *quantised);

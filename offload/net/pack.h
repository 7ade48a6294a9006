// Sends a network's weights to the device, padded and in the order that the kernels read them.
// Check `pool->failed` afterwards.
#pragma once

#include "offload/net/scales.h"
#include "offload/platform/runtime/pool.h"

// How a row of numbers is padded: each of its `groups` equal parts to `padded` numbers.
typedef struct {
  int groups, padded;
} Padding;

Padding padding_of(int numbers, int groups);

// `input_width` is the layer's input channels with their padding.
PackedLayer pack_layer(Pool *pool, const GemmKernel *kernel, const Layer *layer, int input_width,
                       Padding outputs);

// The same for a kernel in int8.
PackedLayer pack_quantised(Pool *pool, const GemmKernel *kernel, const QuantisedLayer *quantised,
                           int input_width, Padding outputs);

// Several layers of one shape as one, with their outputs side by side. Free its weights afterwards,
// which are NULL if there is no memory.
Layer join_layers(const Layer *const *layers, int count);

SmallLayer pack_small_layer(Pool *pool, const Layer *layer, bool feeds_another);

// `gates` may be NULL.
PackedNorm pack_norm(Pool *pool, const Norm *norm, int channels, Padding padding,
                     const Embedding *gates);

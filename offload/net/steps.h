// Adds layers and other steps to a model, for plan.c. A layer whose input is in a buffer of the
// fused tower becomes part of that kernel. Check the model's pool afterwards.
#pragma once

#include "offload/net/model.h"

// For each position, `rows` rows of `width` numbers: in a slot in device memory, or in a buffer of
// the fused tower.
typedef struct {
  Slot slot;
  int rows, width;
  Buffer buffer;
} Tensor;

// The rarer choices of a layer.
typedef struct {
  Buffer buffer;    // where the result goes in place of its slot, if the input is in a buffer too
  bool skip;        // what the result replaces is added to it, before the activation
  SqueezeExcite se; // comes before the skip connection, which it needs
  int groups;       // among the outputs, each padded on its own
  int pitch;        // of the input's rows, if the layer reads only the start of each
  bool fp32;        // the result is stored in fp32, whatever the model's dtype
  bool int8;        // the layer is in int8, if the model has any such
} Options;

Tensor add_step(Model *model, Step step);
Tensor add_planes(Model *model, int planes, int width, Slot output);

Tensor add_layer(Model *model, const Layer *layer, Tensor input, Activation activation,
                 Slot output);
Tensor add_layer_with(Model *model, const Layer *layer, Tensor input, Activation activation,
                      Slot output, Options options);

// Several layers on one input, as one GEMM.
Tensor add_layers(Model *model, const Layer *const *layers, int count, Tensor input, Slot output,
                  Options options);

// A layer that is on the device already.
Tensor add_packed(Model *model, PackedLayer layer, Tensor input, Activation activation, Slot output,
                  Options options);

// The last step is the layer that made `x`. The norm joins its epilogue if it can.
void add_norm(Model *model, const Norm *norm, Tensor x, int groups, const Embedding *gates);

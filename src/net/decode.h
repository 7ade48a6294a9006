// From the layers of an Lc0 file to checked Layers.
#pragma once

#include "src/net/network.h"
#include "weights.pb-c.h"

// After the first fault, which it keeps, the functions below do nothing.
typedef struct {
  rk_status status;
  rk_message *message;
  char part[48]; // of the network, for messages
} Decoder;

// What a layer must be. `outputs` is 0 where the file may choose.
typedef struct {
  const char *name;
  int inputs, outputs, taps;
} Expected;

void decode_dense(Decoder *decoder, const Lc0__Layer *weights, const Lc0__Layer *biases,
                  Expected expected, Layer *layer);

// Folds in the batch norm, if there is one.
void decode_conv(Decoder *decoder, const Lc0__Conv *conv, Expected expected, Layer *layer);

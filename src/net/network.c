#include "src/net/network.h"

#include <stdlib.h>

bool allocate_layer(Layer *layer, int inputs, int outputs, int taps) {
  *layer = (Layer){inputs, outputs, taps, calloc((size_t)outputs * inputs * taps, sizeof(float)),
                   calloc(outputs, sizeof(float))};
  return layer->weights && layer->biases;
}

static void free_layer(Layer *layer) {
  free(layer->weights);
  free(layer->biases);
}

static void free_head(Head *head) {
  free_layer(&head->embedding);
  free_layer(&head->hidden);
  free_layer(&head->output);
}

void rk_net_free(rk_net *net) {
  if (!net) return;
  free_layer(&net->input);
  for (int i = 0; i < net->block_count; i++) {
    free_layer(&net->blocks[i].first);
    free_layer(&net->blocks[i].second);
    free_layer(&net->blocks[i].squeeze);
    free_layer(&net->blocks[i].excite);
  }
  free_layer(&net->policy_hidden);
  free_layer(&net->policy_output);
  free_head(&net->value);
  free_head(&net->moves_left);
  free(net);
}

bool rk_net_has_wdl(const rk_net *net) { return net->value.output.outputs == 3; }
bool rk_net_has_moves_left(const rk_net *net) { return net->moves_left.output.outputs > 0; }

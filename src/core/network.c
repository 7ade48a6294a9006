#include "src/core/network.h"

#include "src/core/array.h"

float *allocate_numbers(rk_net *net, size_t count) {
  if (!GROW(net->arrays, net->array_capacity, net->array_count + 1)) return NULL;
  net->parameters += count;
  return net->arrays[net->array_count++] = calloc(count, sizeof(float));
}

bool allocate_layer(rk_net *net, Layer *layer, int inputs, int outputs, int taps) {
  *layer = (Layer){inputs, outputs, taps, allocate_numbers(net, (size_t)outputs * inputs * taps)};
  layer->biases = allocate_numbers(net, outputs);
  if (inputs > net->widest) net->widest = inputs;
  if (outputs > net->widest) net->widest = outputs;
  return layer->weights && layer->biases;
}

bool allocate_norm(rk_net *net, Norm *norm, int width, float epsilon) {
  *norm = (Norm){width, epsilon, allocate_numbers(net, width)};
  norm->betas = allocate_numbers(net, width);
  return norm->gammas && norm->betas;
}

void rk_net_free(rk_net *net) {
  if (!net) return;
  for (size_t i = 0; i < net->array_count; i++) free(net->arrays[i]);
  free((void *)net->arrays);
  free(net);
}

bool rk_net_has_wdl(const rk_net *net) { return net->value.output.outputs == 3; }
bool rk_net_has_moves_left(const rk_net *net) { return net->moves_left.output.outputs > 0; }

// The multiply-accumulates (MACs) of a layer that runs once a position, or once a square.
static uint64_t macs(Layer layer) { return (uint64_t)layer.inputs * layer.outputs * layer.taps; }
static uint64_t board_macs(Layer layer) {
  return layer.taps == 64 ? macs(layer) : 64 * macs(layer);
}

static uint64_t feed_forward_macs(const FeedForward *f) {
  return board_macs(f->hidden) + board_macs(f->output);
}

static uint64_t stack_macs(const rk_net *net, const Encoders *stack) {
  uint64_t total = 0;
  for (const Encoder *e = stack->encoders; e < stack->encoders + stack->count; e++) {
    total += 3 * board_macs(e->query) + board_macs(e->output) + 2ULL * 64 * 64 * e->query.outputs +
             feed_forward_macs(&e->feed_forward);
    if (e->smolgen.compress.outputs > 0)
      total += board_macs(e->smolgen.compress) + macs(e->smolgen.first) + macs(e->smolgen.second) +
               e->heads * macs(net->smolgen);
  }
  return total;
}

static uint64_t head_macs(const Head *head) {
  return board_macs(head->embedding) + macs(head->hidden) + macs(head->output);
}

static uint64_t count_macs(const rk_net *net) {
  const Policy *const policy = &net->policy;
  uint64_t total = board_macs(net->input) + macs(net->embedding.position) +
                   board_macs(net->embedding.position_input) +
                   feed_forward_macs(&net->embedding.feed_forward) + stack_macs(net, &net->stack);
  for (const Residual *block = net->blocks; block < net->blocks + net->block_count; block++)
    total += board_macs(block->first) + board_macs(block->second) + macs(block->squeeze) +
             macs(block->excite);
  return total + board_macs(policy->hidden) + board_macs(policy->output) +
         stack_macs(net, &policy->stack) + board_macs(policy->query) + board_macs(policy->key) +
         head_macs(&net->value) + head_macs(&net->moves_left);
}

// A body of up to 32 channels would gain nothing, since an MMA in int8 takes 64 at a time. A sum of
// more than 65,536 terms could overflow 32 bits.
uint64_t rk_net_int8_flops(const rk_net *net) {
  enum { NARROW = 32, MOST_TERMS = 65536 };
  if (net->input.outputs <= NARROW) return 0;
  uint64_t total = 0;
  for (const Residual *block = net->blocks; block < net->blocks + net->block_count; block++) {
    if (9 * block->first.inputs > MOST_TERMS || 9 * block->second.inputs > MOST_TERMS) return 0;
    total += board_macs(block->first) + board_macs(block->second);
  }
  for (const Encoder *e = net->stack.encoders; e < net->stack.encoders + net->stack.count; e++)
    total += 3 * board_macs(e->query) + board_macs(e->output) + feed_forward_macs(&e->feed_forward);
  return 2 * total;
}

rk_net_facts rk_net_describe(const rk_net *net) {
  static const char *const policies[] = {"classical", "convolution", "attention"};
  const bool tower = net->stack.count == 0;
  const bool gated = tower && net->blocks[0].squeeze.outputs > 0;
  const bool smolgen = !tower && net->stack.encoders[0].smolgen.compress.outputs > 0;
  return (rk_net_facts){
      .body = gated     ? "tower with squeeze-excitation"
              : tower   ? "tower"
              : smolgen ? "encoder with smolgen"
                        : "encoder",
      .policy = policies[net->policy.kind],
      .value = rk_net_has_wdl(net) ? "wdl" : "scalar",
      .activation = net->activation == ACTIVATION_MISH ? "mish" : "relu",
      .input_format = net->input_format,
      .layers = net->block_count + net->stack.count,
      .channels = net->input.outputs,
      .heads = net->stack.encoders[0].heads,
      .moves_left = rk_net_has_moves_left(net),
      .parameters = net->parameters,
      .flops = 2 * count_macs(net),
  };
}

// Turns a network into the fused tower's layers and the steps after them. One walk over the network
// makes both.
#include <stdlib.h>

#include "offload/net/calibrate.h"
#include "offload/net/steps.h"

// x = activation(x + SE(second(activation(first(x)))))
static void add_residual(Model *model, const Residual *block, Tensor x) {
  const Activation activation = model->net->activation;
  const Tensor inner = add_layer_with(model, &block->first, x, activation, WORK_A,
                                      (Options){WORK_BUFFER, .int8 = true});
  Options second = {BODY_BUFFER, .skip = true, .int8 = true};
  if (block->squeeze.outputs > 0)
    second.se = (SqueezeExcite){pack_small_layer(model->pool, &block->squeeze, true),
                                pack_small_layer(model->pool, &block->excite, false)};
  add_layer_with(model, &block->second, inner, activation, BODY, second);
}

// x = norm(x + layer(inner)), where the layer reads the first `width` numbers of each row.
static void add_branch(Model *model, const Layer *layer, Tensor inner, int width, const Norm *norm,
                       Tensor x, bool int8) {
  add_layer_with(model, layer, (Tensor){inner.slot, inner.rows, width}, ACTIVATION_NONE, x.slot,
                 (Options){.skip = true, .pitch = inner.width, .int8 = int8});
  add_norm(model, norm, x, 1, NULL);
}

static void add_feed_forward(Model *model, const FeedForward *f, Tensor x, bool int8) {
  const Tensor hidden =
      add_layer_with(model, &f->hidden, x, f->activation, WORK_A, (Options){.int8 = int8});
  add_branch(model, &f->output, hidden, hidden.width, &f->norm, x, int8);
}

// Leaves 64 x 64 scores for each head in WORK_C.
static void add_smolgen(Model *model, const Encoder *e, Tensor x, PackedLayer shared) {
  const Smolgen *const s = &e->smolgen;
  const Activation activation = model->net->smolgen_activation;
  Tensor t = add_layer(model, &s->compress, x, ACTIVATION_NONE, WORK_B);
  t = add_layer(model, &s->first, t, activation, WORK_C);
  add_norm(model, &s->first_norm, t, 1, NULL);
  t = add_layer_with(model, &s->second, t, activation, WORK_B, (Options){.groups = e->heads});
  add_norm(model, &s->second_norm, t, e->heads, NULL);
  add_packed(model, shared, (Tensor){t.slot, e->heads}, ACTIVATION_NONE, WORK_C, (Options){0});
}

// Marks the last three steps for one launch, if they are layers that it can take.
static void fuse_feed_forward(Model *model) {
  Step *const three = model->steps + model->step_count - 3;
  for (int i = 0; i < 3; i++)
    if (three[i].operation != APPLY_LAYER) return;
  if (three[0].norm.channels == three[2].norm.channels &&
      can_fuse_feed_forward(&model->layer_kernel, three[0].norm.channels, three[0].layer.k,
                            three[1].layer.n))
    three->fusion = WITH_FEED_FORWARD;
}

static void add_encoder(Model *model, const Encoder *e, Tensor x, PackedLayer smolgen) {
  const bool biased = e->smolgen.compress.outputs > 0,
             int8 = x.slot == BODY; // and not the policy's
  const Layer *const three[] = {&e->query, &e->key, &e->value};
  const Tensor t = add_layers(model, three, 3, x, WORK_A, (Options){.int8 = int8});
  const AttentionShape shape = {e->heads, e->query.outputs / e->heads, t.width / 3};
  if (!model->pool->failed && can_fuse_qkv_attention(&model->layer_kernel, shape))
    model->steps[model->step_count - 1].fusion = WITH_ATTENTION;
  if (biased) add_smolgen(model, e, x, smolgen);
  add_step(model, (Step){ATTEND,
                         WORK_A,
                         {biased ? WORK_C : NO_SLOT, x.slot},
                         64,
                         t.width,
                         .input_pitch = x.width,
                         .attention = shape});
  add_branch(model, &e->output, t, shape.width, &e->norm, x, int8);
  add_feed_forward(model, &e->feed_forward, x, int8);
  if (!model->pool->failed) fuse_feed_forward(model);
}

static Tensor add_input(Model *model) {
  enum { PADDED_PIECE_PLANES = 16 };
  const rk_net *const net = model->net;
  const Embedding *const embedding = &net->embedding;
  Options options = {BODY_BUFFER};
  if (embedding->position.outputs > 0) {
    const Tensor pieces = add_planes(model, PIECE_PLANES, PADDED_PIECE_PLANES, WORK_A);
    const Tensor t = add_layer_with(model, &embedding->position, pieces, ACTIVATION_NONE, WORK_B,
                                    (Options){.groups = 64});
    add_layer(model, &embedding->position_input, (Tensor){t.slot, 64, t.width / 64},
              ACTIVATION_NONE, BODY);
    options.skip = true;
  }
  const Tensor planes =
      add_planes(model, net->input.inputs, padding_of(net->input.inputs, 1).padded, WORK_A);
  const Tensor x = add_layer_with(model, &net->input, planes, net->activation, BODY, options);
  if (embedding->norm.width > 0 || embedding->gate_scales)
    add_norm(model, &embedding->norm, x, 1, embedding->gate_scales ? embedding : NULL);
  if (embedding->feed_forward.hidden.outputs > 0)
    add_feed_forward(model, &embedding->feed_forward, x, false);
  return x;
}

// Exports `x`, which the last step or the fused tower's last layer has just written.
static void add_export(Model *model, Tensor x) {
  model->exports[model->export_count++] = (x.buffer ? model->tower_count : model->step_count) - 1;
  model->slot_bytes[ACTIVATIONS] += sizeof(float[64]) * model->net->input.outputs;
  if (x.buffer) model->slot_bytes[TOWER_EXPORTS] += 64 * dtype_size(model->dtype) * x.width;
}

static Tensor add_body(Model *model, const LayerList *exported, PackedLayer smolgen) {
  const rk_net *const net = model->net;
  const Tensor x = add_input(model);
  for (int layer = 0; layer <= net->block_count + net->stack.count; layer++) {
    if (layer > net->block_count)
      add_encoder(model, &net->stack.encoders[layer - net->block_count - 1], x, smolgen);
    else if (layer > 0)
      add_residual(model, &net->blocks[layer - 1], x);
    if (place_in_list(exported, layer) >= 0) add_export(model, x);
  }
  return x;
}

static void add_policy(Model *model, const Policy *policy, Tensor x, PackedLayer smolgen) {
  const bool in_buffer = policy->kind != POLICY_CLASSICAL && policy->stack.count == 0 &&
                         policy->hidden.outputs <= model->tower_kernel.shape.block_n;
  const Tensor t = add_layer_with(model, &policy->hidden, x, policy->activation, POLICY_BODY,
                                  (Options){in_buffer ? WORK_BUFFER : NO_BUFFER});
  for (int i = 0; i < policy->stack.count; i++)
    add_encoder(model, &policy->stack.encoders[i], t, smolgen);
  const Options in_fp32 = {.fp32 = true};
  HeadOutputs *const heads = &model->heads;
  heads->kind = policy->kind;
  if (policy->kind != POLICY_ATTENTION) {
    heads->width =
        add_layer_with(model, &policy->output, t, ACTIVATION_NONE, LOGITS, in_fp32).width;
    return;
  }
  const Layer *const two[] = {&policy->query, &policy->key};
  heads->width = add_layers(model, two, 2, t, LOGITS, in_fp32).width;
  heads->depth = policy->key.outputs;
  heads->promotions =
      pool_upload(model->pool, policy->promotion.weights, 4 * sizeof(float) * heads->depth);
}

static HeadEnd finish_head(Model *model, const Head *head, Tensor squares, Slot output) {
  const Tensor t = add_layer_with(model, &head->hidden, squares, model->net->activation, output,
                                  (Options){.fp32 = true});
  return (HeadEnd){NULL, t.width, pack_small_layer(model->pool, &head->output, false)};
}

// The two hidden layers come last, so that in a small batch they share a phase of the persistent
// kernel.
static void add_value_heads(Model *model, Tensor x) {
  const rk_net *const net = model->net;
  const Tensor value = add_layer(model, &net->value.embedding, x, net->activation, VALUE_SQUARES);
  if (rk_net_has_moves_left(net)) {
    const Tensor t =
        add_layer(model, &net->moves_left.embedding, x, net->activation, MOVES_LEFT_SQUARES);
    model->heads.moves_left = finish_head(model, &net->moves_left, t, MOVES_LEFT);
  }
  model->heads.value = finish_head(model, &net->value, value, VALUE);
}

// The channels that a residual body needs in team memory: those of its widest layer.
static int body_channels(const rk_net *net) {
  int widest = net->input.outputs;
  for (const Residual *block = net->blocks; block < net->blocks + net->block_count; block++) {
    if (block->first.outputs > widest) widest = block->first.outputs;
    if (block->squeeze.outputs > widest) widest = block->squeeze.outputs;
  }
  return widest;
}

// The fused tower gives a position to one team, which on the host is one core. The layer kernel
// divides it among all of them. The two round differently, so the choice must not depend on the
// batch or on the number of threads.
static bool fuses_tower(const Device *device, const rk_net *net) {
  enum { LARGE_PARAMETERS = 4 << 20 };
  return net->input.taps == 9 && (device->offloads || net->parameters < LARGE_PARAMETERS);
}

// The layer that all encoders share.
static PackedLayer pack_smolgen(const Model *model) {
  const Layer *const layer = &model->net->smolgen;
  if (layer->outputs == 0) return (PackedLayer){0};
  return pack_layer(model->pool, &model->layer_kernel, layer, padding_of(layer->inputs, 1).padded,
                    padding_of(layer->outputs, 1));
}

// Returns what calibrate() does.
static ChannelStatistics *measure_body(const Device *device, const rk_net *net) {
  Pool pool = {.device = device};
  Model model = {net, &pool, DTYPE_FP32, layer_kernel(device, DTYPE_FP32), .measures = true};
  add_body(&model, NULL, pack_smolgen(&model));
  ChannelStatistics *const statistics = calibrate(&model);
  free_model(&model);
  pool_free(&pool);
  return statistics;
}

void plan_model(Pool *pool, const rk_net *net, Dtype dtype, const LayerList *exported,
                Model *model) {
  const Device *const device = pool->device;
  const bool int8 = dtype == DTYPE_INT8 && rk_net_int8_flops(net) > 0;
  ChannelStatistics *const statistics = int8 ? measure_body(device, net) : NULL;
  pool->failed |= int8 && !statistics;
  if (dtype == DTYPE_INT8) dtype = DTYPE_FP16;
  *model = (Model){net, pool, dtype, layer_kernel(device, dtype), .next_statistics = statistics};
  if (fuses_tower(device, net))
    model->tower_kernel = tower_kernel(device, dtype, body_channels(net));
  if (int8) model->int8_layer_kernel = layer_kernel(device, DTYPE_INT8);
  if (int8 && model->tower_kernel.instance)
    model->int8_tower_kernel = tower_kernel(device, DTYPE_INT8, body_channels(net));

  const PackedLayer smolgen = pack_smolgen(model);
  const Tensor x = add_body(model, exported, smolgen);
  model->next_statistics = NULL;
  free(statistics);
  add_policy(model, &net->policy, x, smolgen);
  add_value_heads(model, x);
}

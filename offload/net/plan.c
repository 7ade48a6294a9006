// Turns a network into steps.
#include "offload/net/model.h"
#include "src/base/array.h"

// What a slot holds at some point: for each position, `rows` rows of `width` numbers.
typedef struct {
  Slot slot;
  int rows, width;
} Tensor;

// The rarer choices of a layer.
typedef struct {
  Slot skip;
  int groups; // among the outputs, each padded on its own
  bool fp32;
} Extras;

static Tensor add_step(Model *model, Step step) {
  const size_t bytes = (size_t)step.rows * step.width * (model->half && !step.fp32 ? 2 : 4);
  if (bytes > model->slot_bytes[step.output]) model->slot_bytes[step.output] = bytes;
  if (GROW(model->steps, model->step_capacity, model->step_count + 1))
    model->steps[model->step_count++] = step;
  else
    model->pool->failed = true;
  return (Tensor){step.output, step.rows, step.width};
}

static Tensor add_planes(Model *model, int planes, int width, Slot output) {
  return add_step(model,
                  (Step){WRITE_PLANES, output, .rows = 64, .width = width, .planes = planes});
}

static Tensor add_packed(Model *model, PackedLayer layer, Tensor input, Activation activation,
                         Slot output, Extras extras) {
  return add_step(model, (Step){APPLY_LAYER,
                                output,
                                {input.slot, extras.skip},
                                input.rows,
                                layer.width,
                                activation,
                                extras.fp32,
                                .layer = layer});
}

static Tensor add_layer_with(Model *model, const Layer *layer, Tensor input, Activation activation,
                             Slot output, Extras extras) {
  const Padding outputs = padding_of(layer->outputs, extras.groups ? extras.groups : 1);
  const PackedLayer packed = pack_layer(model, layer, input.width, outputs);
  if (layer->taps == 64) input.rows = 1;
  return add_packed(model, packed, input, activation, output, extras);
}

static Tensor add_layer(Model *model, const Layer *layer, Tensor input, Activation activation,
                        Slot output) {
  return add_layer_with(model, layer, input, activation, output, (Extras){0});
}

static void add_norm(Model *model, const Norm *norm, Tensor x, int groups, const Embedding *gates) {
  const int channels = gates ? model->net->input.outputs : norm->width;
  add_step(model,
           (Step){NORMALISE, x.slot, .rows = x.rows, .width = x.width,
                  .norm = pack_norm(model, norm, channels, padding_of(channels, groups), gates)});
}

static void add_residual(Model *model, const Residual *block, Tensor x) {
  const Activation activation = model->net->activation;
  const Tensor inner = add_layer(model, &block->first, x, activation, WORK_A);
  if (block->squeeze.outputs == 0) {
    add_layer_with(model, &block->second, inner, activation, x.slot, (Extras){x.slot});
    return;
  }
  add_layer(model, &block->second, inner, ACTIVATION_NONE, WORK_B);
  add_step(model, (Step){EXCITE,
                         x.slot,
                         {WORK_B},
                         64,
                         x.width,
                         activation,
                         .excitation = pack_excitation(model, block)});
}

// x = norm(x + layer(inner))
static void add_branch(Model *model, const Layer *layer, Tensor inner, const Norm *norm, Tensor x) {
  add_layer_with(model, layer, inner, ACTIVATION_NONE, x.slot, (Extras){x.slot});
  add_norm(model, norm, x, 1, NULL);
}

static void add_feed_forward(Model *model, const FeedForward *f, Tensor x) {
  add_branch(model, &f->output, add_layer(model, &f->hidden, x, f->activation, WORK_A), &f->norm,
             x);
}

// Leaves 64 x 64 scores for each head in WORK_D.
static void add_smolgen(Model *model, const Encoder *e, Tensor x, PackedLayer shared) {
  const Smolgen *const s = &e->smolgen;
  const Activation activation = model->net->smolgen_activation;
  Tensor t = add_layer(model, &s->compress, x, ACTIVATION_NONE, WORK_A);
  t = add_layer(model, &s->first, t, activation, WORK_B);
  add_norm(model, &s->first_norm, t, 1, NULL);
  t = add_layer_with(model, &s->second, t, activation, WORK_A, (Extras){.groups = e->heads});
  add_norm(model, &s->second_norm, t, e->heads, NULL);
  add_packed(model, shared, (Tensor){t.slot, e->heads}, ACTIVATION_NONE, WORK_D, (Extras){0});
}

static void add_encoders(Model *model, const Encoders *stack, Tensor x, PackedLayer smolgen) {
  for (const Encoder *e = stack->encoders; e < stack->encoders + stack->count; e++) {
    const bool biased = e->smolgen.compress.outputs > 0;
    if (biased) add_smolgen(model, e, x, smolgen);
    const Tensor mixed = add_layer(model, &e->query, x, ACTIVATION_NONE, WORK_A);
    add_layer(model, &e->key, x, ACTIVATION_NONE, WORK_B);
    add_layer(model, &e->value, x, ACTIVATION_NONE, WORK_C);
    add_step(model, (Step){ATTEND,
                           WORK_A,
                           {WORK_B, WORK_C, biased ? WORK_D : NO_SLOT},
                           64,
                           mixed.width,
                           .attention = {e->heads, e->query.outputs / e->heads, mixed.width}});
    add_branch(model, &e->output, mixed, &e->norm, x);
    add_feed_forward(model, &e->feed_forward, x);
  }
}

static Tensor add_input(Model *model) {
  enum { MEN_WIDTH = 16 };
  const rk_net *const net = model->net;
  const Embedding *const embedding = &net->embedding;
  Extras extras = {0};
  if (embedding->position.outputs > 0) {
    const Tensor men = add_planes(model, MEN_PLANES, MEN_WIDTH, WORK_A);
    const Tensor t = add_layer_with(model, &embedding->position, men, ACTIVATION_NONE, WORK_B,
                                    (Extras){.groups = 64});
    add_layer(model, &embedding->position_input, (Tensor){t.slot, 64, t.width / 64},
              ACTIVATION_NONE, BODY);
    extras.skip = BODY;
  }
  const Tensor planes =
      add_planes(model, net->input.inputs, padding_of(net->input.inputs, 1).padded, WORK_A);
  const Tensor x = add_layer_with(model, &net->input, planes, net->activation, BODY, extras);
  if (embedding->norm.width > 0 || embedding->gate_scales)
    add_norm(model, &embedding->norm, x, 1, embedding->gate_scales ? embedding : NULL);
  if (embedding->feed_forward.hidden.outputs > 0)
    add_feed_forward(model, &embedding->feed_forward, x);
  return x;
}

static void add_policy(Model *model, const Policy *policy, Tensor x, PackedLayer smolgen) {
  const bool attention = policy->kind == POLICY_ATTENTION;
  const Tensor t =
      add_layer(model, &policy->hidden, x, policy->activation, attention ? POLICY_BODY : WORK_A);
  add_encoders(model, &policy->stack, t, smolgen);
  const Extras exact = {.fp32 = true};
  model->heads.kind = policy->kind;
  model->heads.width = add_layer_with(model, attention ? &policy->query : &policy->output, t,
                                      ACTIVATION_NONE, LOGITS, exact)
                           .width;
  if (!attention) return;
  add_layer_with(model, &policy->key, t, ACTIVATION_NONE, POLICY_KEYS, exact);
  model->heads.depth = policy->key.outputs;
  model->heads.promotions = pack_numbers(model, policy->promotion.weights, 4 * policy->key.outputs);
}

static void add_head(Model *model, const Head *head, Tensor x, Activation last, Slot output) {
  const Activation activation = model->net->activation;
  const Tensor squares = add_layer(model, &head->embedding, x, activation, WORK_A);
  const Tensor hidden = add_layer(model, &head->hidden, squares, activation, WORK_B);
  add_layer_with(model, &head->output, hidden, last, output, (Extras){.fp32 = true});
}

void plan_model(Pool *pool, const rk_net *net, bool half, Model *model) {
  *model = (Model){net, pool, half, .heads.wdl = rk_net_has_wdl(net)};
  PackedLayer smolgen = {0};
  if (net->smolgen.outputs > 0)
    smolgen = pack_layer(model, &net->smolgen, padding_of(net->smolgen.inputs, 1).padded,
                         padding_of(net->smolgen.outputs, 1));
  const Tensor x = add_input(model);
  for (int i = 0; i < net->block_count; i++) add_residual(model, &net->blocks[i], x);
  add_encoders(model, &net->stack, x, smolgen);
  add_policy(model, &net->policy, x, smolgen);
  add_head(model, &net->value, x, ACTIVATION_NONE, VALUE);
  if (rk_net_has_moves_left(net)) add_head(model, &net->moves_left, x, ACTIVATION_RELU, MOVES_LEFT);
}

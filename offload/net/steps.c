#include "offload/net/steps.h"

#include "offload/net/round_weights.h"
#include "src/core/array.h"

static Tensor reserve(Model *model, Tensor t, Dtype dtype) {
  const size_t bytes = (size_t)t.rows * t.width * dtype_size(dtype);
  if (t.slot && bytes > model->slot_bytes[t.slot]) model->slot_bytes[t.slot] = bytes;
  return t;
}

Tensor add_step(Model *model, Step step) {
  if (step.operation != APPLY_LAYER) step.output_dtype = model->dtype;
  if (GROW(model->steps, model->step_capacity, model->step_count + 1))
    model->steps[model->step_count++] = step;
  else
    model->pool->failed = true;
  return reserve(model, (Tensor){step.output, step.rows, step.width}, step.output_dtype);
}

// A change of kernel starts another launch, which takes the body from device memory.
static void choose_launch(Model *model, const GemmKernel *kernel) {
  if (model->pool->failed ||
      (model->launch_count > 0 && model->launches[model->launch_count - 1].kernel == kernel))
    return;
  model->launches[model->launch_count++] = (TowerLaunch){kernel, model->tower_count};
  if (model->tower_count == 0) return;
  TowerStep *const last = &model->tower[model->tower_count - 1];
  last->output = reserve(model, (Tensor){BODY, 64, last->layer.layer.n}, model->dtype).slot;
}

// The fused tower runs before all steps, so `output` must be a slot that they do not overwrite.
static Tensor add_tower_layer(Model *model, TowerLayer layer, Slot output) {
  if (GROW(model->tower, model->tower_capacity, model->tower_count + 1))
    model->tower[model->tower_count++] = (TowerStep){layer, output};
  else
    model->pool->failed = true;
  return reserve(model, (Tensor){output, 64, layer.layer.n, layer.to}, layer.output_dtype);
}

Tensor add_planes(Model *model, int planes, int width, Slot output) {
  if (model->tower_kernel.instance) return (Tensor){NO_SLOT, 64, width, PLANES_BUFFER};
  return add_step(model, (Step){WRITE_PLANES, output, .rows = 64, .width = width,
                                .planes = {planes, model->net->input_format}});
}

static const GemmKernel *kernel_for(const Model *model, Tensor input, bool int8) {
  if (int8) return input.buffer ? &model->int8_tower_kernel : &model->int8_layer_kernel;
  return input.buffer ? &model->tower_kernel : &model->layer_kernel;
}

Tensor add_packed(Model *model, PackedLayer layer, Tensor input, Activation activation, Slot output,
                  Options options) {
  const Dtype dtype = options.fp32 ? DTYPE_FP32 : model->dtype;
  if (input.buffer)
    return add_tower_layer(model,
                           (TowerLayer){layer, options.se, input.buffer, options.buffer, NULL,
                                        dtype, activation, options.skip},
                           options.buffer ? NO_SLOT : output);
  Step step = {APPLY_LAYER,
               output,
               {input.slot, options.skip ? output : NO_SLOT},
               input.rows,
               layer.n,
               activation,
               dtype,
               options.pitch ? options.pitch : layer.k,
               .int8 = options.int8,
               .layer = layer};
  if (!options.se.squeeze.weights) return add_step(model, step);

  // Squeeze-excitation needs whole boards, so it is a step of its own, which takes the epilogue.
  step.output = WORK_B;
  step.inputs[1] = NO_SLOT;
  step.activation = ACTIVATION_NONE;
  add_step(model, step);
  return add_step(model,
                  (Step){EXCITE, output, {WORK_B}, 64, layer.n, activation, .se = options.se});
}

static void add_measurement(Model *model, const Layer *layer, Tensor input, int pitch) {
  ChannelStatistics statistics = {NULL, input.width,
                                  layer->taps == 9 && input.width <= MAX_FEEDBACK_CHANNELS};
  statistics.numbers = pool_alloc(model->pool, statistics_bytes(statistics));
  add_step(model, (Step){MEASURE,
                         NO_SLOT,
                         {input.slot},
                         input.rows,
                         .input_pitch = pitch ? pitch : input.width,
                         .statistics = statistics});
}

// Has the fused tower's last layer quantise its result, or else the launch that comes after it.
static void quantise_buffer(Model *model, const float *parameters) {
  TowerLaunch *const launch = &model->launches[model->launch_count - 1];
  if (launch->first_layer == model->tower_count)
    launch->multipliers = parameters;
  else
    model->tower[model->tower_count - 1].layer.multipliers = parameters;
}

// Has the step that made `x` quantise it, if its kernel can. Only the body has other readers, which
// need it in fp16 too.
static Tensor quantise_slot(Model *model, Tensor x, const float *parameters) {
  const Tensor bytes = {x.slot == BODY ? BODY_BYTES : WORK_BYTES, x.rows, quantised_pitch(x.width)};
  Step *maker = model->steps + model->step_count - 1;
  while (maker->output != x.slot) maker--;
  if (maker->operation == APPLY_LAYER && !maker->int8) {
    add_step(model, (Step){QUANTISE,
                           NO_SLOT,
                           {x.slot},
                           x.rows,
                           x.width,
                           .bytes = bytes.slot,
                           .quantiser = parameters});
  } else {
    maker->bytes = bytes.slot;
    maker->quantiser = parameters;
    if (maker->operation == APPLY_LAYER && x.slot != BODY) maker->output = NO_SLOT;
  }
  return reserve(model, bytes, DTYPE_INT8);
}

// Packs a layer in int8, and replaces its input by the quantised copy.
static PackedLayer pack_in_int8(Model *model, const Layer *layer, Tensor *input, Padding outputs) {
  Pool *const pool = model->pool;
  const ChannelStatistics statistics = *model->next_statistics++;
  QuantisedLayer quantised = {0};
  PackedLayer packed = {0};
  pool->failed =
      pool->failed || !quantise_layer(layer, statistics, model->net->activation, &quantised);
  const float *const parameters =
      pool_upload(pool, quantised.quantiser, 2 * sizeof(float) * input->width);
  if (!pool->failed) {
    packed =
        pack_quantised(pool, kernel_for(model, *input, true), &quantised, input->width, outputs);
    if (input->buffer)
      quantise_buffer(model, parameters);
    else
      *input = quantise_slot(model, *input, parameters);
  }
  free(quantised.layer.weights);
  return packed;
}

Tensor add_layer_with(Model *model, const Layer *layer, Tensor input, Activation activation,
                      Slot output, Options options) {
  if (options.int8 && model->measures) add_measurement(model, layer, input, options.pitch);
  options.int8 = options.int8 && model->next_statistics;
  const GemmKernel *const kernel = kernel_for(model, input, options.int8);
  if (input.buffer) choose_launch(model, kernel);
  const Padding outputs = padding_of(layer->outputs, options.groups ? options.groups : 1);
  const PackedLayer packed = options.int8
                                 ? pack_in_int8(model, layer, &input, outputs)
                                 : pack_layer(model->pool, kernel, layer, input.width, outputs);
  if (options.int8) options.pitch = 0;
  if (layer->taps == 64) input.rows = 1;
  return add_packed(model, packed, input, activation, output, options);
}

Tensor add_layer(Model *model, const Layer *layer, Tensor input, Activation activation,
                 Slot output) {
  return add_layer_with(model, layer, input, activation, output, (Options){0});
}

Tensor add_layers(Model *model, const Layer *const *layers, int count, Tensor input, Slot output,
                  Options options) {
  const Layer all = join_layers(layers, count);
  model->pool->failed |= !all.weights;
  if (!all.weights) return (Tensor){output, input.rows};
  options.groups = count;
  const Tensor t = add_layer_with(model, &all, input, ACTIVATION_NONE, output, options);
  free(all.weights);
  return t;
}

void add_norm(Model *model, const Norm *norm, Tensor x, int groups, const Embedding *gates) {
  const int channels = gates ? model->net->input.outputs : norm->width;
  const PackedNorm packed =
      pack_norm(model->pool, norm, channels, padding_of(channels, groups), gates);
  const GemmShape shape = model->layer_kernel.shape;
  if (shape.whole_rows && x.width <= shape.block_n && !gates && !model->pool->failed)
    model->steps[model->step_count - 1].norm = packed;
  else
    add_step(model, (Step){NORMALISE, x.slot, .rows = x.rows, .width = x.width, .norm = packed});
}

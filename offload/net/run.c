#include "offload/net/run.h"

#include <stdlib.h>

#include "offload/net/schedule.h"

static void export_layer(const Device *device, const Model *model, const Workspace *space,
                         int place, const void *values, uint32_t count) {
  const int channels = model->net->input.outputs;
  export_rows(device, values, (int)count * 64, padding_of(channels, 1).padded, channels,
              model->dtype, exported_layer(model, space, ACTIVATIONS, place));
}

static const GemmKernel *kernel_of(const Model *model, const Step *layer) {
  return layer->int8 ? &model->int8_layer_kernel : &model->layer_kernel;
}

static LayerInput input_of(const Task *task) {
  return (LayerInput){task->inputs[0], task->rows, task->step.input_pitch};
}

static void launch_qkv_attention(const Device *device, const Model *model, const Task *qkv_layer,
                                 const Task *attention) {
  const AttentionBatch batch = attention_batch(attention);
  const Step *const step = &qkv_layer->step;
  fused_qkv_attention(device, kernel_of(model, step), &step->layer, input_of(qkv_layer), &batch);
}

// `task` is that of the first of the three steps.
static void launch_feed_forward(const Device *device, const Model *model, const Workspace *space,
                                const Task *task, const Step *three) {
  const FusedFeedForward f = {
      task->inputs[0],
      task->output,
      task->rows,
      three[0].input_pitch,
      three[1].layer.n,
      three[1].activation,
      {three[0].layer.weights, three[1].layer.weights, three[2].layer.weights},
      {three[0].layer.biases, three[1].layer.biases, three[2].layer.biases},
      {three[0].norm.parameters, three[2].norm.parameters},
      {three[0].norm.epsilon, three[2].norm.epsilon},
      {three[0].quantiser, three[1].quantiser, three[2].quantiser},
      space->slots[three[2].bytes]};
  fused_feed_forward(device, kernel_of(model, three), &f);
}

static void launch_task(const Device *device, const Model *model, const Task *task) {
  const Step *const step = &task->step;
  const Dtype dtype = model->dtype;
  void *const output = task->output, *const *const in = task->inputs;
  const uint32_t count = task->positions;
  const LayerInput input = input_of(task);
  const Quantiser quantiser = task->quantiser;
  switch (step->operation) {
  case WRITE_PLANES:
    write_planes(device, in[0], count, step->planes.format, step->planes.count, step->width, dtype,
                 output);
    break;
  case APPLY_LAYER:
    apply_layer(
        device, kernel_of(model, step), &step->layer, input,
        (Epilogue){output, step->output_dtype, step->activation, in[1], step->norm, quantiser});
    break;
  case EXCITE:
    excite(device, &step->se, in[0], count, step->width, dtype, step->activation, output,
           quantiser);
    break;
  case NORMALISE: normalise(device, &step->norm, task->rows, dtype, output, quantiser); break;
  case ATTEND: {
    const AttentionBatch batch = attention_batch(task);
    attend(device, dtype, &batch);
    break;
  }
  case QUANTISE: quantise_rows(device, in[0], task->rows, step->width, quantiser); break;
  case MEASURE: measure_channels(device, input, step->statistics); break;
  case NORMALISE_SUMS: break; // no model has it
  }
}

static void run_steps(const Device *device, const Model *model, const Workspace *space,
                      size_t first, size_t end, const History *histories, uint32_t count,
                      const ScheduledSteps *scheduled) {
  Task qkv_layer = {0}; // one that waits for its attention, after smolgen's steps
  for (size_t i = first; i < end; i++) {
    const Task task = make_task(&model->steps[i], space->slots, histories, count);
    if (scheduled && scheduled[i].steps > 0) {
      run_schedule(device, scheduled[i].launch);
      i += scheduled[i].steps - 1;
    } else if (task.step.fusion == WITH_ATTENTION) {
      qkv_layer = task;
    } else if (task.step.operation == ATTEND && qkv_layer.step.fusion == WITH_ATTENTION) {
      launch_qkv_attention(device, model, &qkv_layer, &task);
      qkv_layer = (Task){0};
    } else if (task.step.fusion == WITH_FEED_FORWARD) {
      launch_feed_forward(device, model, space, &task, &model->steps[i]);
      i += 2;
    } else {
      launch_task(device, model, &task);
    }
  }
}

void run_model(const Device *device, const Model *model, const Workspace *space,
               const History *histories, uint32_t count, int batches) {
  ScheduledSteps *const scheduled = schedule_steps(model, space, histories, count, batches);
  for (int i = 0; i < model->launch_count; i++)
    run_tower(device, model->launches[i].kernel, space->towers[i], histories, count);
  size_t done = 0; // steps
  for (int place = 0; place < model->export_count; place++) {
    if (model->tower_count > 0) {
      export_layer(device, model, space, place, exported_layer(model, space, TOWER_EXPORTS, place),
                   count);
      continue;
    }
    const size_t last = model->exports[place];
    run_steps(device, model, space, done, last + 1, histories, count, scheduled);
    export_layer(device, model, space, place, space->slots[model->steps[last].output], count);
    done = last + 1;
  }
  run_steps(device, model, space, done, model->step_count, histories, count, scheduled);
  free(scheduled);
}

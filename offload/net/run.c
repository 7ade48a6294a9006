#include "offload/net/run.h"

#include "offload/net/schedule.h"

static void export_layer(const Device *device, const Model *model, const Workspace *space,
                         int place, const void *values, uint32_t count) {
  const int channels = model->net->input.outputs;
  export_rows(device, values, (int)count * 64, padding_of(channels, 1).padded, channels,
              model->dtype, exported_layer(model, space, ACTIVATIONS, place));
}

static void launch_task(const Device *device, const Model *model, const Task *task) {
  const Step *const step = &task->step;
  const Dtype dtype = model->dtype;
  void *const output = task->output, *const *const in = task->inputs;
  const uint32_t count = task->positions;
  const LayerInput input = {in[0], task->rows, step->input_pitch};
  const Quantiser quantiser = task->quantiser;
  switch (step->operation) {
  case WRITE_PLANES:
    write_planes(device, in[0], count, step->planes.format, step->planes.count, step->width, dtype,
                 output);
    break;
  case APPLY_LAYER:
    apply_layer(
        device, step->int8 ? &model->int8_layer_kernel : &model->layer_kernel, &step->layer, input,
        (Epilogue){output, step->output_dtype, step->activation, in[1], step->norm, quantiser});
    break;
  case EXCITE:
    excite(device, &step->se, in[0], count, step->width, dtype, step->activation, output,
           quantiser);
    break;
  case NORMALISE: normalise(device, &step->norm, task->rows, dtype, output, quantiser); break;
  case ATTEND:
    attend(device, step->attention, count, dtype, output, in[0],
           (QuantisedOutput){quantiser, in[1], step->input_pitch});
    break;
  case QUANTISE: quantise_rows(device, in[0], task->rows, step->width, quantiser); break;
  case MEASURE: measure_channels(device, input, step->statistics); break;
  case NORMALISE_SUMS: break; // no model has it
  }
}

static void run_steps(const Device *device, const Model *model, const Workspace *space,
                      size_t first, size_t end, const History *histories, uint32_t count) {
  if (run_persistently(device, model, space, first, end, histories, count)) return;
  for (size_t i = first; i < end; i++) {
    const Task task = make_task(&model->steps[i], space->slots, histories, count);
    launch_task(device, model, &task);
  }
}

void run_model(const Device *device, const Model *model, const Workspace *space,
               const History *histories, uint32_t count) {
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
    run_steps(device, model, space, done, last + 1, histories, count);
    export_layer(device, model, space, place, space->slots[model->steps[last].output], count);
    done = last + 1;
  }
  run_steps(device, model, space, done, model->step_count, histories, count);
}

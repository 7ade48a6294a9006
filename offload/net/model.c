#include "offload/net/model.h"

#include <stdlib.h>

void free_model(Model *model) {
  free(model->tower);
  free(model->steps);
}

size_t position_bytes(const Model *model) {
  size_t bytes = 0;
  for (Slot slot = BODY; slot < SLOT_COUNT; slot++) bytes += model->slot_bytes[slot];
  return bytes;
}

void *exported_layer(const Model *model, const Workspace *space, Slot slot, int place) {
  const size_t bytes = model->slot_bytes[slot] / model->export_count * space->positions;
  return (char *)space->slots[slot] + place * bytes;
}

Workspace allocate_workspace(const Model *model, uint32_t positions) {
  Workspace space = {.positions = positions};
  for (Slot slot = BODY; slot < SLOT_COUNT; slot++)
    if (model->slot_bytes[slot] > 0)
      space.slots[slot] = pool_alloc(model->pool, positions * model->slot_bytes[slot]);

  HeadOutputs heads = model->heads;
  heads.logits = space.slots[LOGITS];
  heads.value.hidden = space.slots[VALUE];
  heads.moves_left.hidden = space.slots[MOVES_LEFT];
  space.heads = pool_upload(model->pool, &heads, sizeof heads);
  if (model->tower_count == 0) return space;

  TowerLayer *const tower = malloc(model->tower_count * sizeof *tower);
  for (size_t i = 0; tower && i < model->tower_count; i++) {
    tower[i] = model->tower[i].layer;
    tower[i].output = space.slots[model->tower[i].output];
  }
  for (int place = 0; tower && !model->pool->failed && place < model->export_count; place++)
    tower[model->exports[place]].output = exported_layer(model, &space, TOWER_EXPORTS, place);
  const TowerLayer *const uploaded =
      pool_upload(model->pool, tower, model->tower_count * sizeof *tower);
  for (int i = 0; tower && !model->pool->failed && i < model->launch_count; i++) {
    const size_t first = model->launches[i].first_layer;
    const size_t end =
        i + 1 < model->launch_count ? model->launches[i + 1].first_layer : model->tower_count;
    space.towers[i] = (Tower){uploaded + first,
                              (int)(end - first),
                              model->net->input_format,
                              i > 0 ? tower[first - 1].output : NULL,
                              model->launches[i].multipliers,
                              tower[0].layer.n};
  }
  free(tower);
  return space;
}

static void export_layer(const Device *device, const Model *model, const Workspace *space,
                         int place, const void *values, uint32_t count) {
  const int channels = model->net->input.outputs;
  export_rows(device, values, (int)count * 64, padding_of(channels, 1).padded, channels,
              model->dtype, exported_layer(model, space, ACTIVATIONS, place));
}

void run_model(const Device *device, const Model *model, const Workspace *space,
               const History *histories, uint32_t count) {
  const Dtype dtype = model->dtype;
  const int format = model->net->input_format;
  for (int i = 0; i < model->launch_count; i++)
    run_tower(device, model->launches[i].kernel, space->towers[i], histories, count);
  int place = 0; // of the next layer to export
  for (; model->tower_count > 0 && place < model->export_count; place++)
    export_layer(device, model, space, place, exported_layer(model, space, TOWER_EXPORTS, place),
                 count);
  for (const Step *step = model->steps; step < model->steps + model->step_count; step++) {
    void *const output = space->slots[step->output];
    const void *const in[] = {space->slots[step->inputs[0]], space->slots[step->inputs[1]]};
    const int rows = (int)count * step->rows;
    const Quantiser quantiser = {space->slots[step->bytes], step->quantiser};
    switch (step->operation) {
    case WRITE_PLANES:
      write_planes(device, histories, count, format, step->planes, step->width, dtype, output);
      break;
    case APPLY_LAYER:
      apply_layer(
          device, step->int8 ? &model->int8_layer_kernel : &model->layer_kernel, &step->layer,
          (LayerInput){in[0], rows, step->input_pitch},
          (Epilogue){output, step->output_dtype, step->activation, in[1], step->norm, quantiser});
      break;
    case EXCITE:
      excite(device, &step->se, in[0], count, step->width, dtype, step->activation, output,
             quantiser);
      break;
    case NORMALISE: normalise(device, &step->norm, rows, dtype, output, quantiser); break;
    case ATTEND:
      attend(device, step->attention, count, dtype, output, in[0],
             (QuantisedOutput){quantiser, space->slots[step->inputs[1]], step->input_pitch});
      break;
    case QUANTISE: quantise_rows(device, in[0], rows, step->width, quantiser); break;
    case MEASURE:
      measure_channels(device, (LayerInput){in[0], rows, step->input_pitch}, step->statistics);
      break;
    }
    if (place < model->export_count && step == model->steps + model->exports[place])
      export_layer(device, model, space, place++, output, count);
  }
}

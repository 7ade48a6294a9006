#include "offload/net/model.h"

#include <stdlib.h>

#include "src/core/sizes.h"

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

// For as many boards as can each have two teams at the same time.
static TowerPairs allocate_pairs(const Model *model, uint32_t positions) {
  const Device *const device = model->pool->device;
  const GemmShape shape = model->tower_kernel.shape;
  const size_t count = least(least(gemm_teams(device, shape), device->teams) / 2, positions);
  if (!shape.has_pairs || count == 0) return (TowerPairs){0};
  return (TowerPairs){(uint32_t)count, pool_alloc(model->pool, count * sizeof(GridBarrier)),
                      pool_alloc(model->pool, count * sizeof(ExchangedSums))};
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

  const TowerPairs pairs = allocate_pairs(model, positions);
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
                              tower[0].layer.n,
                              pairs};
  }
  free(tower);
  return space;
}

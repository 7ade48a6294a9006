// A network on a device, as a list of steps over a few tensors.
#pragma once

#include "offload/net/output.h"
#include "offload/net/pack.h"
#include "offload/net/persistent.h"

// A layer of the fused tower, and the slot that gets its result too.
typedef struct {
  TowerLayer layer;
  Slot output;
} TowerStep;

// The layers of the fused tower that one launch takes.
typedef struct {
  const GemmKernel *kernel;
  size_t first_layer;
  const float *multipliers; // as in Tower
} TowerLaunch;

enum { MAX_TOWER_LAUNCHES = 3 };

// The fused tower runs first, if there is one, and then the steps.
typedef struct {
  const rk_net *net;
  Pool *pool;
  Dtype dtype;                           // fp32 or fp16
  GemmKernel layer_kernel, tower_kernel; // the second has no instance if no tower is fused
  GemmKernel int8_layer_kernel, int8_tower_kernel;
  TowerLaunch launches[MAX_TOWER_LAUNCHES];
  int launch_count;
  TowerStep *tower;
  Step *steps;
  size_t tower_count, tower_capacity, step_count, step_capacity;
  int export_count;
  size_t exports[MAX_BLOCKS + 1]; // the fused tower's layer, or else the step, that ends each
  size_t slot_bytes[SLOT_COUNT];  // for each position
  HeadOutputs heads;              // without the slots

  // While a model is planned. Calibration's measures the inputs of the layers that will be in int8.
  // The model in int8 then takes their statistics in the same order.
  bool measures;
  const ChannelStatistics *next_statistics;
} Model;

static inline Dtype dtype_of(rk_precision precision) {
  return precision == RK_PRECISION_INT8   ? DTYPE_INT8
         : precision == RK_PRECISION_FP16 ? DTYPE_FP16
                                          : DTYPE_FP32;
}

// In plan.c: sends the weights to the device and lists the steps. The outputs of the
// `exported` layers, which may be NULL, are left in ACTIVATIONS. For int8 it first calibrates, and
// the model is one in fp16 with some layers in int8. The model must not be moved. Check
// `pool->failed` afterwards.
void plan_model(Pool *pool, const rk_net *net, Dtype dtype, const LayerList *exported,
                Model *model);

void free_model(Model *model);

// The device memory for one batch in flight.
typedef struct {
  void *slots[SLOT_COUNT];
  Tower towers[MAX_TOWER_LAUNCHES];
  const HeadOutputs *heads;
  uint32_t positions;

  // For the persistent kernel, from allocate_schedules(). It takes all the steps of a batch of up
  // to `small_batch` positions.
  uint32_t small_batch;
  char *schedules;
  float *sums;
} Workspace;

size_t position_bytes(const Model *model);
Workspace allocate_workspace(const Model *model, uint32_t positions);

// An exported layer's part of TOWER_EXPORTS or ACTIVATIONS.
void *exported_layer(const Model *model, const Workspace *space, Slot slot, int place);

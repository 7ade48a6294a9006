// A network in device memory, with the working room for a batch, and its forward pass.
#pragma once

#include "offload/net/kernels.h"

// Device allocations that are freed together.
typedef struct {
  const Device *device;
  void **blocks;
  size_t count, capacity;
  bool failed; // an allocation or a copy
} Pool;

// NULL, with `failed` set, if there is no room.
void *pool_alloc(Pool *pool, size_t bytes);
void pool_free(Pool *pool);

typedef struct {
  PackedLayer first, second;
  Excitation excitation;
} PackedResidual;

typedef struct {
  PackedLayer embedding, hidden, output;
  float *results;
} PackedHead;

typedef struct {
  const rk_net *net;
  bool half;
  PackedLayer input, policy_hidden, policy_output;
  PackedResidual blocks[MAX_BLOCKS];
  PackedHead value, moves_left;
  void *tower, *work[2];
  float *policy;
} Model;

// Check `pool->failed` afterwards.
void load_model(Pool *pool, const rk_net *net, bool half, uint32_t batch, Model *model);

HeadOutputs run_model(const Device *device, const Model *model, const History *histories,
                      uint32_t count);

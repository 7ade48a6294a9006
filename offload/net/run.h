// Runs a model on a batch: its fused tower, and then its steps.
#pragma once

#include "offload/net/model.h"

// `batches` are on the device at the same time, with this one.
void run_model(const Device *device, const Model *model, const Workspace *space,
               const History *histories, uint32_t count, int batches);

// Runs a model on a batch: its fused tower, and then its steps.
#pragma once

#include "offload/net/model.h"

// `batches` is the number in flight on the device, including this one.
void run_model(const Device *device, const Model *model, const Workspace *space,
               const History *histories, uint32_t count, int batches);

// Runs a model on a batch: its fused tower, and then its steps.
#pragma once

#include "offload/net/model.h"

// `alone` says that no other batch is running on the device, as the persistent kernel needs.
void run_model(const Device *device, const Model *model, const Workspace *space,
               const History *histories, uint32_t count, bool alone);

// Divides a model's steps into the persistent kernel's work items and phases.
#pragma once

#include "offload/net/model.h"

// Gives the workspace its memory for the persistent kernel, if the model can use that. The
// kernel fills the device, so it suits only a batch that has no others beside it.
void allocate_schedule(const Model *model, Workspace *space);

// Runs the steps from `first` to before `end` in one launch. Returns false, and has run none, if
// they should each have their own.
bool run_persistently(const Device *device, const Model *model, const Workspace *space,
                      size_t first, size_t end, const History *histories, uint32_t count);

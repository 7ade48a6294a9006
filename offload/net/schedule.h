// Chooses the steps of a batch that run in the persistent kernel, and divides them into its work
// items and phases.
//
// It takes all the steps of a small batch. Of a large one it takes three or more consecutive steps
// that have one row for each position, such as smolgen's, since their launches would take longer
// than they do.
#pragma once

#include "offload/net/model.h"

// Gives the workspace its memory for the persistent kernel, if the model can use that. Only a
// workspace that may be `alone` on the device gets enough for all the steps of a small batch.
void allocate_schedules(const Model *model, Workspace *space, bool alone);

// One launch of the persistent kernel, and the number of consecutive steps that it runs.
typedef struct {
  size_t steps;
  PersistentLaunch launch;
} ScheduledSteps;

// Uploads a batch's schedules, where `batches` is as for run_model(). Returns an entry
// for each of the model's steps, with no steps unless a launch starts there. The caller frees them.
// Returns NULL if all steps should have their own launches.
ScheduledSteps *schedule_steps(const Model *model, const Workspace *space, const History *histories,
                               uint32_t count, int batches);

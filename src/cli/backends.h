// The backends of a command that spreads its work over several devices.
#pragma once

#include "src/cli/report.h"

typedef struct {
  size_t count;
  rk_backend *items[MOST_DEVICES];
} Backends;

// Opens a backend for each device of --device, or the one that open_backend would. Close them after
// a failure too.
rk_status open_backends(const Options *options, Backends *backends, rk_message *message);
void close_backends(Backends *backends);

// Calls `work` for each index below `count`, all at once, and waits for them. The first has the
// calling thread. False, with no call made, if threads are lacking.
bool run_side_by_side(size_t count, void (*work)(void *context, size_t index), void *context);

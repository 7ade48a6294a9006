// The persistent kernel: many steps in one launch, with a barrier between teams in place of the end
// of each. It is for steps that are shorter than their launches would be, in fp16 and int8. Its
// results have the same bits as those of a launch for each step.
#pragma once

#include "offload/net/step.h"
#include "offload/platform/mma/families.h"
#include "offload/platform/simt/async_copy.h"
#include "offload/platform/simt/grid_barrier.h"

// A task's work items, as grid_barrier.h numbers them.
typedef struct {
  _Alignas(16) Task task;
  uint32_t first_item, items;
  GridWait wait;
  int width, sequences; // of a layer's blocks, as pipelined_gemm() takes them
} ScheduledTask;

// In device memory. The tasks are in the order of their items.
typedef struct {
  GridBarrier barrier;
  ScheduledTask tasks[];
} Schedule;

// Targets with matrix units have the kernel, and so has LLVM's CPU device, for the tests.
enum { HAS_PERSISTENT_KERNEL = HAS_MATRIX_UNITS || (!TARGET_GPU && TEAM_THREADS > 1) };

// Its teams, or 0 if the device lacks it.
static inline int persistent_teams(const Device *device) {
  if (device->matrix_units) return device_teams(device, device->card.units);
  return device->threads == CPU_DEVICE_THREADS ? device->teams : 0;
}

typedef struct {
  Schedule *schedule;
  int tasks;
  uint32_t items;
  int teams; // at most persistent_teams()
} PersistentLaunch;

void run_schedule(const Device *device, PersistentLaunch launch);

// What a device's team takes at a time, here and in the steps' own kernels: attention's heads, and
// the rows to quantise or normalise. On NVIDIA a long row has a warp to itself, so those are fewer.
enum { DEVICE_HEADS = 2, QUANTISE_ROWS = 32, LONG_ROW_MULTIPLE = 1024 };

INLINE int norm_block_rows(int width) {
  return width > LONG_ROW_MULTIPLE && width % LONG_ROW_MULTIPLE == 0 ? 8 : 32;
}

// The team memory that a work item may use. The rest is for its task and the OpenMP runtime.
enum { ITEM_MEMORY_BYTES = (TARGET_GPU ? TEAM_MEMORY_KB : 128) * 1024 - 768 };

// Lives in team memory. The barriers are open, for one copy to a stage, and outlast the items.
typedef struct {
  _Alignas(128) char bytes[HAS_PERSISTENT_KERNEL ? ITEM_MEMORY_BYTES : 1];
  RingBarriers barriers;
} ItemMemory;

// Does item number `item` of a task, from 0 on, and calls grid_wait() before it touches a tensor.
// The whole team calls it. Each is in the file of the operation's own kernel, whose code it shares.
// `shared` is in team memory, and is first copied to a local: see docs/toolchain.md.
// `memory` is an ItemMemory.
typedef void WorkItem(const ScheduledTask *shared, int item, void *memory);

BEGIN_LINKED_FUNCTIONS
LINKED WorkItem planes_item, layer_item_fp16, layer_item_int8, normalise_sums_item, excite_item,
    norm_item, attention_item, quantise_item;
END_LINKED_FUNCTIONS

// Stands first in a work item that keeps a `type` in its team memory. Where there is no persistent
// kernel, it leaves the function empty.
#define ITEM_NEEDS(type)                                                                           \
  _Static_assert(!HAS_PERSISTENT_KERNEL || sizeof(type) <= ITEM_MEMORY_BYTES, "too large");        \
  if (!HAS_PERSISTENT_KERNEL) return

#include "offload/net/persistent.h"

// Lives in team memory.
typedef struct {
  ItemMemory item_memory;
  ScheduledTask scheduled;
  uint32_t item;
} PersistentMemory;

INLINE void do_item(const ScheduledTask *scheduled, int item, void *memory) {
  const Step *const step = &scheduled->task.step;
  switch (step->operation) {
  case WRITE_PLANES: planes_item(scheduled, item, memory); break;
  case APPLY_LAYER:
    if (step->int8)
      layer_item_int8(scheduled, item, memory);
    else
      layer_item_fp16(scheduled, item, memory);
    break;
  case NORMALISE_SUMS: normalise_sums_item(scheduled, item, memory); break;
  case EXCITE: excite_item(scheduled, item, memory); break;
  case NORMALISE: norm_item(scheduled, item, memory); break;
  case ATTEND: attention_item(scheduled, item, memory); break;
  case QUANTISE: quantise_item(scheduled, item, memory); break;
  case MEASURE: break; // only calibration has it, which is in fp32
  }
}

// For NVIDIA an assignment, or a loop that the optimiser turns into one, would copy single bytes.
INLINE void copy_task(const ScheduledTask *from, ScheduledTask *to) {
  typedef uint32_t Chunk __attribute__((vector_size(16), may_alias));
  enum { CHUNKS = sizeof *from / sizeof(Chunk) };
  UNROLL
  for (int i = 0; i < CHUNKS; i++) ((Chunk *)to)[i] = ((const volatile Chunk *)from)[i];
}

// In a small batch most teams hold an item of a later phase. While they wait, their weights arrive.
INLINE void do_items(Schedule *schedule, int tasks, uint32_t items, PersistentMemory *memory) {
  if (!HAS_PERSISTENT_KERNEL) return;
  open_ring_barriers(&memory->item_memory.barriers, 1);
  NO_UNROLL
  for (uint32_t item; (item = take_work_item(&schedule->barrier, &memory->item)) < items;) {
    NO_UNROLL
    for (int i = (int)reread_team_thread(); i < tasks; i += TEAM_THREADS)
      if (item - schedule->tasks[i].first_item < schedule->tasks[i].items)
        copy_task(&schedule->tasks[i], &memory->scheduled);
    team_barrier();
    do_item(&memory->scheduled, (int)(item - memory->scheduled.first_item), &memory->item_memory);
    grid_arrive(&schedule->barrier);
  }
  close_ring_barriers(&memory->item_memory.barriers);
}

void run_schedule(const Device *device, PersistentLaunch launch) {
  TIMED_KERNEL(device);
  Schedule *const schedule = launch.schedule;
  const int tasks = launch.tasks, teams = launch.teams;
  const uint32_t items = launch.items;
#pragma omp target teams distribute LAUNCH(device, teams, 1) is_device_ptr(schedule)
  for (int team = 0; team < teams; team++) {
    TEAM_VARIABLE(PersistentMemory, memory)
#pragma omp parallel num_threads(WHOLE_TEAM)
    do_items(schedule, tasks, items, &memory);
  }
}

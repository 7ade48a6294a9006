// A barrier between the teams of one launch, which cannot deadlock even if only one team is
// resident at a time.
//
// It counts work items, and not teams. The items are numbered, and divided into phases. A team
// takes the next item from a counter, waits until all the items of the earlier phases have arrived,
// does its work, and arrives. Only a running team can hold an item, so the lowest item that has not
// arrived is always held by a running team, and has nothing to wait for.
//
// The whole team calls each function.
#pragma once

#include "offload/platform/simt/team.h"

#if !TARGET_GPU && !GCC_OFFLOADS
#include <sched.h>
#endif

// In device memory, and zeros at the launch. The counters are in different cache lines.
typedef struct {
  uint32_t taken, padding[31], arrived;
} GridBarrier;

// What an item waits for: the `count` items before the first of its phase. Every item must wait
// before it arrives, or the others could take its arrival for that of an earlier item.
typedef struct {
  const GridBarrier *barrier;
  uint32_t count;
} GridWait;

// Returns the team's next item, which may be past the last. `shared` is a word of team memory. The
// team must pass another barrier before it calls this again.
INLINE uint32_t take_work_item(GridBarrier *barrier, uint32_t *shared) {
  // The last thread does it, while the first may still be in grid_arrive().
  if (team_thread() == TEAM_THREADS - 1) *shared = atomic_add_32(&barrier->taken, 1);
  team_barrier();
  return *shared;
}

INLINE uint32_t load_acquire(const uint32_t *word) {
  uint32_t value;
#if NVIDIA_INTRINSICS
  __asm__ volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
#elif defined(__NVPTX__) // LLVM 19 cannot compile the clauses `acquire` and `release` for it
#pragma omp atomic read
  value = *word;
#pragma omp flush
#else
#pragma omp atomic read acquire
  value = *word;
#endif
  return value;
}

// Afterwards the team sees all that those items wrote to device memory.
INLINE void grid_wait(GridWait wait) {
  while (team_thread() == 0 && load_acquire(&wait.barrier->arrived) < wait.count) {
#if !TARGET_GPU && !GCC_OFFLOADS
    sched_yield(); // the team that is awaited may need this core
#endif
  }
  team_barrier();
}

INLINE void grid_arrive(GridBarrier *barrier) {
  team_barrier();
  if (team_thread() != 0) return;
#if NVIDIA_INTRINSICS
  __asm__ volatile("red.release.gpu.add.u32 [%0], 1;" : : "l"(&barrier->arrived) : "memory");
#elif defined(__NVPTX__)
#pragma omp flush
#pragma omp atomic update
  barrier->arrived++;
#else
#pragma omp atomic update release
  barrier->arrived++;
#endif
}

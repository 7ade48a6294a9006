// The threads of a team: their numbers, their barrier, and atomic operations.
#pragma once

#include <stdint.h>

#include "offload/platform/simt/target.h"

// The number of items in `block`, of `count` in all.
INLINE int block_length(uint32_t block, uint32_t count) {
  const uint32_t rest = count - block * BLOCK_ITEMS;
  return rest < BLOCK_ITEMS ? (int)rest : BLOCK_ITEMS;
}

#ifdef __CUDACC__
#include "offload/platform/simt/team_cuda.h"
#else
#include <omp.h>

INLINE int team_thread(void) { return TEAM_THREADS == 1 ? 0 : omp_get_thread_num(); }

// As team_thread(), but read anew at each call. What is computed from it is then not hoisted out of
// loops and kept in registers, which a GEMM's main loop needs for its accumulators.
INLINE unsigned reread_team_thread(void) {
  unsigned thread = team_thread();
#if NVIDIA_INTRINSICS
  __asm__ volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
#endif
  return thread % TEAM_THREADS;
}

// TEAM_THREADS, or fewer under SIZED_LAUNCH.
INLINE int team_size(void) {
#if NVIDIA_INTRINSICS
  return __nvvm_read_ptx_sreg_ntid_x();
#else
  return TEAM_THREADS == 1 ? 1 : omp_get_num_threads();
#endif
}

// Every thread of the team must reach it. Orders their accesses to team and device memory.
INLINE void team_barrier(void) {
  if (TEAM_THREADS > 1) {
#pragma omp barrier
  }
}

// The atomic operations return the old value, and order nothing else.

INLINE uint32_t atomic_add_32(uint32_t *total, uint32_t amount) {
  uint32_t old;
#pragma omp atomic capture
  {
    old = *total;
    *total += amount;
  }
  return old;
}

INLINE uint64_t atomic_add_64(uint64_t *total, uint64_t amount) {
  uint64_t old;
#pragma omp atomic capture
  {
    old = *total;
    *total += amount;
  }
  return old;
}

// These two return nothing.
INLINE void atomic_or_64(uint64_t *word, uint64_t bits) {
#pragma omp atomic update
  *word |= bits;
}

INLINE void atomic_max_32(uint32_t *greatest, uint32_t value) {
  (void)value; // GCC 12 does not count the use below
#pragma omp atomic compare
  if (*greatest < value) {
    *greatest = value;
  }
}

// Compare and swap: stores `value` if the word is `expected`.
INLINE uint32_t atomic_compare_swap_32(uint32_t *word, uint32_t expected, uint32_t value) {
  uint32_t old;
  (void)expected, (void)value; // GCC 12 does not count the uses below
#pragma omp atomic compare capture
  {
    old = *word;
    if (*word == expected) {
      *word = value;
    }
  }
  return old;
}

// Stores `value` if the word is zero.
INLINE uint64_t atomic_store_if_zero_64(uint64_t *word, uint64_t value) {
  uint64_t old;
  (void)value; // GCC 12 does not count the use below
#pragma omp atomic compare capture
  {
    old = *word;
    if (*word == 0) {
      *word = value;
    }
  }
  return old;
}
#endif

// For a word that only this team touches.
INLINE uint32_t team_add(uint32_t *total, uint32_t amount) {
  if (TEAM_THREADS > 1 || GCC_OFFLOADS) return atomic_add_32(total, amount);
  *total += amount;
  return *total - amount;
}

// The same, where few of a warp's lanes add at once. ptxas would combine their amounts by shuffles,
// if it saw that they all have one address, and that costs more than it saves.
INLINE uint32_t team_add_divergent(uint32_t *total, uint32_t amount) {
#if NVIDIA_INTRINSICS
  total += __nvvm_read_ptx_sreg_tid_y(); // always 0
#elif defined(__CUDACC__)
  total += threadIdx.y;
#endif
  return team_add(total, amount);
}

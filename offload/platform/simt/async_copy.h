// Asynchronous copies from device memory to team memory. In the plain form a copy is complete when
// it returns. After waiting for a copy, threads need a barrier before they read another's data.
#pragma once

#include <stdbool.h>

#include "offload/platform/simt/team.h"

#if NVIDIA_INTRINSICS
#include "offload/platform/simt/ptx.h"
#endif

enum { HAS_ASYNC_COPY = NVIDIA_SM_80 };

// Copies 16 bytes. If they are not `valid` it writes zeros, and does not read.
INLINE void async_copy(void *to, const void *from, bool valid) {
#if NVIDIA_SM_80
  __asm__ volatile("{\n.reg .pred ignore;\nsetp.eq.u32 ignore, %2, 0;\n"
                   "cp.async.cg.shared.global.L2::128B [%0], [%1], 16, ignore;\n}"
                   :
                   : "r"(team_address(to)), "l"(from), "r"((uint32_t)valid)
                   : "memory");
#else
  typedef uint32_t Bytes16 __attribute__((vector_size(16), may_alias));
  *(Bytes16 *)to = valid ? *(const Bytes16 *)from : (Bytes16){0};
#endif
}

// A hint to bring 128 bytes of device memory to the L2 cache.
INLINE void prefetch_line(const void *line) {
#if NVIDIA_INTRINSICS
  __asm__ volatile("prefetch.global.L2 [%0];" : : "l"(line));
#endif
  (void)line;
}

// COMMIT makes a batch of the copies that this thread has started since the last. WAIT returns when
// no more than the latest `pending` batches are incomplete.
#if NVIDIA_SM_80
#define ASYNC_COPY_COMMIT() __asm__ volatile("cp.async.commit_group;" ::: "memory")
#define ASYNC_COPY_WAIT(pending)                                                                   \
  __asm__ volatile("cp.async.wait_group %0;" : : "n"(pending) : "memory")
#else
#define ASYNC_COPY_COMMIT() (void)0
#define ASYNC_COPY_WAIT(pending) (void)0
#endif

// A team barrier that also shows the team's writes to team memory to wgmma and to bulk copies,
// which access it through another path than loads and stores do.
INLINE void async_team_barrier(void) {
#if NVIDIA_SM_90A
  __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
  team_barrier();
}

// A bulk copy is a large one that a whole warp starts together. The arrival of so many `copies`
// completes a phase of an mbarrier in team memory. One thread initialises that, and at last
// invalidates it. Every thread that reads the data waits, with the parity of the number of phases
// before this one.
typedef uint64_t Mbarrier;

#if NVIDIA_SM_90A
INLINE void mbarrier_init(Mbarrier *mbarrier, uint32_t copies) {
  __asm__ volatile("mbarrier.init.shared.b64 [%0], %1;"
                   :
                   : "r"(team_address(mbarrier)), "r"(copies)
                   : "memory");
}

INLINE void mbarrier_invalidate(Mbarrier *mbarrier) {
  __asm__ volatile("mbarrier.inval.shared.b64 [%0];" : : "r"(team_address(mbarrier)) : "memory");
}

INLINE void bulk_copy(void *to, const void *from, uint32_t bytes, Mbarrier *mbarrier) {
  __asm__ volatile("{\n.reg .pred one;\nelect.sync _|one, 0xffffffff;\n"
                   "@one mbarrier.arrive.expect_tx.shared.b64 _, [%3], %2;\n"
                   "@one cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                   "[%0], [%1], %2, [%3];\n}"
                   :
                   : "r"(team_address(to)), "l"(from), "r"(bytes), "r"(team_address(mbarrier))
                   : "memory");
}

INLINE void mbarrier_wait(const Mbarrier *mbarrier, uint32_t parity) {
  __asm__ volatile("{\n.reg .pred done;\nagain: mbarrier.try_wait.parity.shared.b64 done, [%0], "
                   "%1;\n@!done bra again;\n}"
                   :
                   : "r"(team_address(mbarrier)), "r"(parity)
                   : "memory");
}
#else
// The plain form needs a team barrier between a copy and the wait for it. It counts copies in the
// low word, and traps on a wait that the hardware would never finish, or would finish too soon.
INLINE void mbarrier_init(Mbarrier *mbarrier, uint32_t copies) {
  *mbarrier = (Mbarrier)copies << 32;
}
INLINE void mbarrier_invalidate(const Mbarrier *mbarrier) { (void)mbarrier; }

INLINE void bulk_copy(void *to, const void *from, uint32_t bytes, Mbarrier *mbarrier) {
  if (team_thread() % LANES > 0) return;
  __builtin_memcpy(to, from, bytes);
  atomic_add_64(mbarrier, 1);
}

INLINE void mbarrier_wait(const Mbarrier *mbarrier, uint32_t parity) {
  if ((uint32_t)*mbarrier / (*mbarrier >> 32) % 2 == parity) __builtin_trap();
}
#endif

// The mbarriers of a ring's stages, in team memory. A kernel opens them once, however many GEMMs it
// runs: NVIDIA's racecheck loses the order of the copies if an mbarrier is initialised again.
enum { MAX_RING_STAGES = 24 };

typedef struct {
  Mbarrier filled[MAX_RING_STAGES];
  uint32_t parities; // of their phases so far, a bit for each, while no ring is in use
} RingBarriers;

// The team needs a barrier before it reads the parities, and an async_team_barrier() before the
// first copy.
INLINE void open_ring_barriers(RingBarriers *barriers, uint32_t copies) {
  for (int i = (int)reread_team_thread(); i < MAX_RING_STAGES; i += TEAM_THREADS)
    mbarrier_init(&barriers->filled[i], copies);
  if (team_thread() == 0) barriers->parities = 0;
}

// The team needs a barrier after its last wait.
INLINE void close_ring_barriers(RingBarriers *barriers) {
  for (int i = (int)reread_team_thread(); i < MAX_RING_STAGES; i += TEAM_THREADS)
    mbarrier_invalidate(&barriers->filled[i]);
}

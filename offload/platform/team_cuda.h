// team.h's primitives in CUDA, for the native build that bench/cuda compares OpenMP with.
#pragma once

INLINE int team_thread(void) { return threadIdx.x; }
INLINE void team_barrier(void) { __syncthreads(); }
INLINE uint32_t atomic_add_32(uint32_t *total, uint32_t amount) { return atomicAdd(total, amount); }

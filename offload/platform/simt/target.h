// What differs between targets: their names, their team shapes, and how a region is launched.
//
// Each file with a target region is compiled once for the host and once per device, so these
// constants differ between the two sides of one launch. Host code reads a device's from Device.
//
// GCC is the exception: it reads a file once for all sides, so every side has the host's constants.
// A team here is then one OpenMP thread, which on NVIDIA is a warp: see EACH_ITEM and LAUNCH.
#pragma once

#ifndef ROOKERY_INTRINSICS
#define ROOKERY_INTRINSICS 1
#endif

#if defined(_OPENMP) && !defined(__clang__)
#define GCC_OPENMP 1
#else
#define GCC_OPENMP 0
#endif

#if GCC_OPENMP && ROOKERY_OFFLOADS
#define GCC_OFFLOADS 1
#else
#define GCC_OFFLOADS 0
#endif

#if defined(__NVPTX__) || defined(__AMDGCN__) || defined(__SPIR__) || defined(__CUDACC__)
#define TARGET_GPU 1
#else
#define TARGET_GPU 0
#endif

#if ROOKERY_INTRINSICS && defined(__NVPTX__)
#define NVIDIA_INTRINSICS 1
#else
#define NVIDIA_INTRINSICS 0
#endif

#if NVIDIA_INTRINSICS && __CUDA_ARCH__ >= 800
#define NVIDIA_SM_80 1 // or later
#else
#define NVIDIA_SM_80 0
#endif

#if NVIDIA_INTRINSICS && defined(__CUDA_ARCH_FEAT_SM90_ALL)
#define NVIDIA_SM_90A 1
#else
#define NVIDIA_SM_90A 0
#endif

#if ROOKERY_INTRINSICS && defined(__AMDGCN__)
#define AMD_INTRINSICS 1
#else
#define AMD_INTRINSICS 0
#endif

// A team takes one block of items at a time, on every target.
enum { BLOCK_ITEMS = 256 };

// The CPU device has several threads a team, so that a missing barrier shows without a GPU.
enum { CPU_DEVICE_THREADS = 4 };

#if TARGET_GPU
enum { TEAM_THREADS = BLOCK_ITEMS };
#elif defined(ROOKERY_CPU_DEVICE_PASS)
enum { TEAM_THREADS = CPU_DEVICE_THREADS };
#else
enum { TEAM_THREADS = 1 };
#endif

// The threads that run in lockstep and can exchange registers. In the plain form each is alone.
#if NVIDIA_INTRINSICS || defined(__CUDACC__)
enum { LANES = 32 };
#elif AMD_INTRINSICS && (defined(__GFX8__) || defined(__GFX9__))
enum { LANES = 64 };
#elif AMD_INTRINSICS
enum { LANES = 32 };
#else
enum { LANES = 1 };
#endif

enum { WARPS = TEAM_THREADS / LANES };

// The team memory (CUDA's shared memory, AMD's LDS) that a kernel may declare, in KB. Other NVIDIA
// cards have more than 48, but docs/toolchain.md says why a kernel cannot have it.
#if NVIDIA_SM_90A
enum { TEAM_MEMORY_KB = 227 };
#elif defined(__AMDGCN__)
enum { TEAM_MEMORY_KB = 64 };
#else
enum { TEAM_MEMORY_KB = 48 };
#endif
enum { LARGE_TEAM_MEMORY = TEAM_MEMORY_KB > 200 };

// The warps of a team run through a kernel together, and so share the fetch of its instructions. A
// kernel that is much longer than the instruction cache is therefore faster as one large team on a
// multiprocessor than as several. This is how many times TEAM_THREADS such a team has.
enum { LARGE_TEAM = NVIDIA_SM_90A ? 3 : 1 };

// Device code is inline, so that callbacks resolve and a kernel has no calls.
#ifdef __CUDACC__
#define INLINE static __device__ __forceinline__
#else
#define INLINE static inline __attribute__((always_inline, unused))
#endif

#define PRAGMA(text) _Pragma(#text)

// A device function that a kernel in another file calls is declared LINKED, between these two. That
// lets one kernel use two families of matrix instructions. A GPU's link inlines it. The OpenMP
// optimiser runs before that, so it must be given no pointer to a local: see docs/toolchain.md.
#define BEGIN_LINKED_FUNCTIONS PRAGMA(omp declare target)
#define END_LINKED_FUNCTIONS PRAGMA(omp end declare target)
#if TARGET_GPU
#define LINKED __attribute__((always_inline, visibility("hidden")))
#else
#define LINKED __attribute__((visibility("hidden")))
#endif

#if defined(__clang__) || defined(__CUDACC__)
#define UNROLL PRAGMA(unroll)
#define NO_UNROLL PRAGMA(unroll 1)
#else
#define UNROLL
#define NO_UNROLL
#endif

// For a loop over an array that a GPU keeps in registers, and a CPU in memory.
#if TARGET_GPU
#define GPU_UNROLL UNROLL
#else
#define GPU_UNROLL
#endif

// Goes before a loop of a team's threads over independent items. GCC uses one lane of a warp
// everywhere but in such a loop.
#if GCC_OFFLOADS
#define EACH_ITEM PRAGMA(omp simd)
#define EACH_ITEM_UNROLLED EACH_ITEM
#else
#define EACH_ITEM
#define EACH_ITEM_UNROLLED PRAGMA(GCC unroll 4)
#endif

// The launch takes its thread limit from the host's compile, and the register allocator from the
// device's. A larger limit there is the only way to cap one kernel's registers on NVIDIA: Clang 19
// drops the second argument of launch_bounds.
#if NVIDIA_INTRINSICS
#define THREAD_BOUND(resident) (BLOCK_ITEMS * (resident))
#else
#define THREAD_BOUND(resident) BLOCK_ITEMS
#endif

// The clauses of a `target teams distribute` loop over `blocks`, on a `const Device *`. `resident`
// teams, from 1 to 4, should fit in a multiprocessor's registers. A region must capture the same
// variables on both sides, and only scalars and device pointers: a struct costs a copy each launch.
#if GCC_OPENMP
// GCC's host runs OpenMP teams one after another, so the blocks go to threads.
enum { GCC_WARPS = 8 };
#define GCC_THREADS(on, blocks) ((on)->offloads ? GCC_WARPS : device_teams(on, blocks))
#define LAUNCH(on, blocks, resident)                                                               \
  parallel for device((on)->id) if (target : (on)->offloads) schedule(static, 1)                   \
      num_teams((device_teams(on, blocks) - 1) / GCC_THREADS(on, blocks) + 1)                      \
      thread_limit(GCC_THREADS(on, blocks)) num_threads(RK_MAX_THREADS)
#else
#define LAUNCH(on, blocks, resident)                                                               \
  device((on)->id) if (target : (on)->offloads) num_teams(device_teams(on, blocks))                \
      thread_limit(THREAD_BOUND(resident)) dist_schedule(static, 1)
#endif

// The num_threads of a parallel region that the whole team runs. If a team could have more than it
// asks for, the OpenMP runtime branches on the thread's number. NVIDIA's assembler then takes every
// warp to be divergent, and keeps nothing in uniform registers. No team there has over 1,024.
enum { WHOLE_TEAM = NVIDIA_INTRINSICS ? 1024 : TEAM_THREADS };

// The same as LAUNCH for a kernel whose team size is the device's choice, and whose loops stride by
// team_size(). Four full teams fit in a multiprocessor's registers. With LARGE_LAUNCH three do, or
// one that is LARGE_TEAM times as large.
#if TARGET_GPU && !defined(__SPIR__)
#define SIZE_BOUND(resident) ompx_attribute(__attribute__((SIZE_ATTRIBUTE(resident))))
#else
#define SIZE_BOUND(resident)
#endif
#ifdef __AMDGCN__
#define SIZE_ATTRIBUTE(resident) amdgpu_flat_work_group_size(1, BLOCK_ITEMS)
#else
#define SIZE_ATTRIBUTE(resident) launch_bounds(THREAD_BOUND(resident))
#endif
#if GCC_OPENMP
#define BOUNDED_LAUNCH(on, blocks, threads, resident) LAUNCH(on, blocks, resident)
#else
#define BOUNDED_LAUNCH(on, blocks, threads, resident)                                              \
  device((on)->id) if (target : (on)->offloads) num_teams(device_teams(on, blocks))                \
      thread_limit(threads) SIZE_BOUND(resident) dist_schedule(static, 1)
#endif
#define SIZED_LAUNCH(on, blocks) BOUNDED_LAUNCH(on, blocks, (on)->team_size, 4)
#define LARGE_LAUNCH(on, blocks) BOUNDED_LAUNCH(on, blocks, (on)->team_size *(on)->large_team, 3)

// Declares an uninitialised variable that a team shares, in the body of the distribute loop.
// Without the allocator Clang would silently give each of a GPU's threads its own. Intel's compiler
// puts such a variable in team memory by itself.
#if TARGET_GPU && !defined(__SPIR__)
#define TEAM_VARIABLE(type, name)                                                                  \
  type name;                                                                                       \
  PRAGMA(omp allocate(name) allocator(omp_pteam_mem_alloc))
#else
#define TEAM_VARIABLE(type, name) type name;
#endif

// GCC would put a `const` table in NVIDIA's constant memory, which holds 64 KB.
#if GCC_OFFLOADS
#define TABLE_CONST
#else
#define TABLE_CONST const
#endif

// Brackets constant tables that kernels read.
#ifdef _OPENMP
#define BEGIN_DEVICE_DATA PRAGMA(omp declare target)
#define END_DEVICE_DATA PRAGMA(omp end declare target)
#elif defined(__CUDACC__)
#define BEGIN_DEVICE_DATA __device__
#define END_DEVICE_DATA
#else
#define BEGIN_DEVICE_DATA
#define END_DEVICE_DATA
#endif

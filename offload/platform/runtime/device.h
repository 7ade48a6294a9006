// Where kernels run, and its memory: an OpenMP device, or the host's own threads.
#pragma once

#include <rookery/rookery.h>

#include "offload/platform/runtime/gpu.h"
#include "offload/platform/runtime/timeline.h"
#include "offload/platform/simt/target.h"
#include "src/core/guard.h"

typedef struct {
  int id;        // the OpenMP device number
  bool offloads; // false for the host
  bool gpu;
  Gpu card;           // what its driver says, if it offloads
  int teams;          // the most teams in a launch
  int team_size;      // the most threads in a team of the chess kernels
  Timeline *timeline; // may be NULL
  Guard *guard;       // if set, fresh memory is poisoned, and device_free checks the bytes round it

  // The constants that its kernels were compiled with.
  int lanes, threads, large_team;
  bool matrix_units, inexact_mixed_signs; // as in mma/families.h

  char model[96], description[160]; // the first names the GPU or the CPU
} Device;

// Succeeds only after a region has run on the device, with a whole team. `id` may be
// RK_DEFAULT_DEVICE.
rk_status device_open(int id, Device *device, rk_message *message);

void device_open_host(int threads, Device *device);

// Fails, with a message that begins "unsupported", if the device lacks the kernels that use
// numbers.h: those of CMake's `number_kernels`. None of them may then be launched.
rk_status device_require_numbers(const Device *device, rk_message *message);

// Sets the most teams and the team size, except where they are 0.
rk_status device_tune(Device *device, int teams, int team_size, rk_message *message);

// The smallest team size. The others are its doubles, up to `threads`.
INLINE int least_team_size(const Device *device) {
  return device->threads >= 4 ? device->threads / 4 : 1;
}

INLINE int device_teams(const Device *device, uint32_t blocks) {
  return blocks > (uint32_t)device->teams ? device->teams : blocks > 0 ? (int)blocks : 1;
}

INLINE uint32_t block_count(uint32_t items) { return (items + BLOCK_ITEMS - 1) / BLOCK_ITEMS; }

// The memory that one job may take unless the user says otherwise.
size_t device_default_memory(const Device *device);

// Aligned to 64 bytes; NULL if there is no room.
void *device_alloc(const Device *device, size_t bytes);
void device_free(const Device *device, void *memory);

// Host memory that the device copies to and from at full speed.
void *transfer_alloc(const Device *device, size_t bytes);
void transfer_free(const Device *device, void *memory);

// These return false if the device has failed.
__attribute__((warn_unused_result)) bool device_upload(const Device *device, void *to,
                                                       const void *from, size_t bytes);
__attribute__((warn_unused_result)) bool device_download(const Device *device, void *to,
                                                         const void *from, size_t bytes);
__attribute__((warn_unused_result)) bool device_copy(const Device *device, void *to,
                                                     const void *from, size_t bytes);

// `bytes` is a multiple of 4.
void device_zero(const Device *device, void *memory, size_t bytes);

// The status and message for a copy that returned false.
rk_status device_lost(const Device *device, rk_message *message);

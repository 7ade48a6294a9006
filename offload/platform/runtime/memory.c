// A device's memory, and copies to and from it: the second half of device.h.
#include <stdlib.h>
#include <string.h>

#include "offload/platform/runtime/device.h"
#include "offload/platform/simt/team.h"
#include "src/core/limits.h"
#include "src/core/message.h"
#include "src/core/sizes.h"

enum { ALIGNMENT = 64 };

// A build with no targets has no offload runtime to link with, so the calls must fold away.
#define OFFLOADS(device) (ROOKERY_OFFLOADS && (device)->offloads)

size_t device_default_memory(const Device *device) {
  // A GPU's memory is not the cgroup's, but its driver gives it addresses in this process.
  if (device->gpu) return least(gpu_free_memory(&device->card) / 10 * 9, mappable_bytes() / 2);
  return fit_budget(least(host_memory() / 8, (size_t)4 << 30));
}

static void fill_words(const Device *device, void *memory, size_t bytes, uint32_t word) {
  TIMED_KERNEL(device);
  enum { BLOCK_WORDS = 32 * BLOCK_ITEMS };
  uint32_t *const words = memory;
  const size_t count = bytes / sizeof *words;
  const uint32_t blocks = (uint32_t)((count + BLOCK_WORDS - 1) / BLOCK_WORDS);
#pragma omp target teams distribute LAUNCH(device, blocks, 4) is_device_ptr(words)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      const size_t first = (size_t)block * BLOCK_WORDS;
      const size_t end = count - first < BLOCK_WORDS ? count : first + BLOCK_WORDS;
      EACH_ITEM
      for (size_t i = first + team_thread(); i < end; i += TEAM_THREADS) words[i] = word;
    }
  }
}

static void *aligned_block(size_t bytes) {
  void *memory = NULL;
  return posix_memalign(&memory, ALIGNMENT, bytes > 0 ? bytes : 1) == 0 ? memory : NULL;
}

// LLVM's CPU device is in this process, and its own allocator aligns only to 16 bytes. So its
// blocks are padded, with the true start stored before the aligned one.
static void *take_block(const Device *device, size_t bytes) {
  TIMED(device, EVENT_MEMORY, "allocate", bytes);
  if (!OFFLOADS(device)) return aligned_block(bytes);
  if (device->gpu) return omp_target_alloc(bytes > 0 ? bytes : 1, device->id);
  char *const start = omp_target_alloc(bytes + ALIGNMENT, device->id);
  if (!start) return NULL;
  char *const aligned = start + ALIGNMENT - (uintptr_t)start % ALIGNMENT;
  ((void **)aligned)[-1] = start;
  return aligned;
}

static void return_block(const Device *device, void *memory) {
  TIMED(device, EVENT_MEMORY, "free", 0);
  if (!OFFLOADS(device))
    free(memory);
  else if (memory)
    omp_target_free(device->gpu ? memory : ((void **)memory)[-1], device->id);
}

// A guarded block has one of these before it, and as many bytes of poison after it.
typedef struct {
  size_t bytes, inverted_bytes;
  unsigned char poison[4096 - 2 * sizeof(size_t)];
} Zone;

void *device_alloc(const Device *device, size_t bytes) {
  if (!device->guard) return take_block(device, bytes);
  const size_t whole = 2 * sizeof(Zone) + (bytes + 3) / 4 * 4, sizes[] = {bytes, ~bytes};
  Zone *const zone = take_block(device, whole);
  if (!zone) return NULL;
  fill_words(device, zone, whole, POISON_BYTE * 0x01010101U);
  if (device_upload(device, zone, sizes, sizeof sizes)) return zone + 1;
  return_block(device, zone);
  return NULL;
}

// The place of the first byte that is not poison, or `count`.
static size_t first_change(const void *bytes, size_t count) {
  size_t at = 0;
  while (at < count && ((const unsigned char *)bytes)[at] == POISON_BYTE) at++;
  return at;
}

static void note_breach(Guard *guard, size_t bytes, ptrdiff_t offset) {
  if (guard->breaches++ == 0) *guard = (Guard){1, bytes, offset};
}

// A device that has failed is left for the next copy of results to report.
static void check_zones(const Device *device, const char *memory) {
  Zone zone;
  if (!device_download(device, &zone, memory - sizeof zone, sizeof zone)) return;
  const size_t bytes = zone.bytes, before = first_change(zone.poison, sizeof zone.poison);
  if (bytes != ~zone.inverted_bytes) {
    note_breach(device->guard, 0, -(ptrdiff_t)sizeof zone);
  } else if (before < sizeof zone.poison) {
    note_breach(device->guard, bytes, (ptrdiff_t)(before - sizeof zone.poison));
  } else if (device_download(device, &zone, memory + bytes, sizeof zone)) {
    const size_t after = first_change(&zone, sizeof zone);
    if (after < sizeof zone) note_breach(device->guard, bytes, (ptrdiff_t)(bytes + after));
  }
}

void device_free(const Device *device, void *memory) {
  const bool guarded = device->guard && memory;
  if (guarded) check_zones(device, memory);
  return_block(device, guarded ? (Zone *)memory - 1 : memory);
}

void *transfer_alloc(const Device *device, size_t bytes) {
  void *const memory =
      device->gpu ? gpu_pinned_alloc(&device->card, bytes > 0 ? bytes : 1) : aligned_block(bytes);
  if (memory && device->guard) memset(memory, POISON_BYTE, bytes);
  return memory;
}

void transfer_free(const Device *device, void *memory) {
  if (!device->gpu)
    free(memory);
  else if (memory)
    gpu_pinned_free(&device->card, memory);
}

static bool copy(const Device *device, void *to, int to_id, const void *from, int from_id,
                 size_t bytes) {
  if (bytes == 0) return true;
  if (OFFLOADS(device)) return omp_target_memcpy(to, from, bytes, 0, 0, to_id, from_id) == 0;
  memcpy(to, from, bytes);
  return true;
}

bool device_upload(const Device *device, void *to, const void *from, size_t bytes) {
  TIMED(device, EVENT_COPY, "upload", bytes);
  return copy(device, to, device->id, from, omp_get_initial_device(), bytes);
}

bool device_download(const Device *device, void *to, const void *from, size_t bytes) {
  TIMED(device, EVENT_COPY, "download", bytes);
  return copy(device, to, omp_get_initial_device(), from, device->id, bytes);
}

bool device_copy(const Device *device, void *to, const void *from, size_t bytes) {
  TIMED(device, EVENT_MEMORY, "copy", bytes);
  return copy(device, to, device->id, from, device->id, bytes);
}

void device_zero(const Device *device, void *memory, size_t bytes) {
  fill_words(device, memory, bytes, 0);
}

rk_status device_lost(const Device *device, rk_message *message) {
  return failure(message, RK_FAILURE, "a copy to or from device %d failed", device->id);
}

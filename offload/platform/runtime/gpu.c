#include "offload/platform/runtime/gpu.h"

#include <stdio.h>
#include <stdlib.h>

#include "offload/platform/runtime/explain.h"
#include "offload/platform/runtime/setup.h"
#include "src/core/message.h"

// For a device whose driver cannot say. The units only affect how work is divided.
enum { ESTIMATED_UNITS = 32, ESTIMATED_MEMORY = 1 << 30 };

// The first use of a device loads its image, and the offload runtime ends the process if that
// fails. So the GPU that is predicted is checked first. The facts come from the one identified.
rk_status gpu_open(int device, Gpu *gpu, rk_message *message) {
  Survey survey;
  survey_gpus(false, &survey);
  const Gpu *const predicted = predicted_gpu(&survey, device);
  Gpu *found = NULL;
  rk_status status = predicted ? check_gpu(predicted, message) : RK_OK;
  if (status == RK_OK) status = identify_gpu(&survey, device, &found, message);
  if (status != RK_OK) return status;

  *gpu = found ? *found : (Gpu){.number = -1};
  gpu->device = device;
  if (gpu->units <= 0) gpu->units = ESTIMATED_UNITS;
  if (!found)
    snprintf(gpu->name, sizeof gpu->name, "OpenMP device (%s)", runtime_setup().targets);
  else if (gpu->vendor->prepare)
    gpu->vendor->prepare(gpu);
  return RK_OK;
}

size_t gpu_free_memory(const Gpu *gpu) {
  if (!gpu->vendor) return ESTIMATED_MEMORY;
  enter_device(gpu->device);
  size_t bytes;
  return gpu->vendor->free_memory(gpu, &bytes) ? bytes : ESTIMATED_MEMORY;
}

rk_memory_kind gpu_memory_kind(const Gpu *gpu) {
  return gpu->vendor ? gpu->vendor->memory_kind : RK_MEMORY_OTHER;
}

rk_status gpu_synchronize(const Gpu *gpu, rk_message *message) {
  return gpu->vendor && gpu->vendor->synchronize ? gpu->vendor->synchronize(gpu, message) : RK_OK;
}

// LLVM's extension, which other runtimes lack.
__attribute__((weak)) void *llvm_omp_target_alloc_host(size_t bytes, int device);
__attribute__((weak)) void llvm_omp_target_free_host(void *memory, int device);

void *gpu_pinned_alloc(const Gpu *gpu, size_t bytes) {
  if (llvm_omp_target_alloc_host) return llvm_omp_target_alloc_host(bytes, gpu->device);
  void *memory = NULL;
  if (!gpu->vendor || !gpu->vendor->pinned_alloc)
    return posix_memalign(&memory, 64, bytes) == 0 ? memory : NULL;
  enter_device(gpu->device);
  return gpu->vendor->pinned_alloc(bytes);
}

void gpu_pinned_free(const Gpu *gpu, void *memory) {
  if (llvm_omp_target_free_host) {
    llvm_omp_target_free_host(memory, gpu->device);
  } else if (!gpu->vendor || !gpu->vendor->pinned_free) {
    free(memory);
  } else {
    enter_device(gpu->device);
    gpu->vendor->pinned_free(memory);
  }
}

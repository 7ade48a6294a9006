// NVIDIA's GPUs, through the CUDA driver API: https://docs.nvidia.com/cuda/cuda-driver-api
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "offload/platform/runtime/setup.h"
#include "offload/platform/runtime/system.h"
#include "offload/platform/runtime/vendor.h"
#include "src/core/message.h"

static const char library_name[] = "libcuda.so";
enum { PCI_NVIDIA = 0x10de };

// The values of CUresult, CUdevice_attribute, CUcomputemode and others that are used here.
enum { OUT_OF_MEMORY = 2, STUB_LIBRARY = 34, NO_DEVICE = 100, NOT_FOUND = 500 };
enum { MULTIPROCESSORS = 16, INTEGRATED = 18, COMPUTE_MODE = 20, MAJOR = 75, MINOR = 76 };
enum { PCI_BUS = 33, PCI_DEVICE = 34, PCI_DOMAIN = 50 };
enum { MODE_PROHIBITED = 2, MODE_EXCLUSIVE = 3 };
enum { POINTER_DEVICE_ORDINAL = 9, SCHEDULE_AUTO = 0, LIMIT_STACK_SIZE = 0 };

enum { GCC_STACK_BYTES = 6 << 10 }; // the leaf kernel takes about half

static void *function(const char *name) {
  void *const library = loaded_driver(library_name);
  return library ? dlsym(library, name) : NULL;
}

// Calls a function of the driver, whose parameters have the types in parentheses.
#define CALL(name, types, ...)                                                                     \
  (function(#name) ? ((int(*) types)function(#name))(__VA_ARGS__) : NOT_FOUND)

static int attribute(const Gpu *gpu, int which) {
  int value = 0;
  CALL(cuDeviceGetAttribute, (int *, int, int), &value, which, (int)gpu->handle);
  return value;
}

static int driver_version(void) {
  int version = 0;
  CALL(cuDriverGetVersion, (int *), &version);
  return version;
}

// LLVM's runtime ignores a driver that lacks any function that it may call: cuFuncGetParamInfo in
// LLVM 22, and cuMemAllocAsync before.
static int version_for_runtime(void) {
  const int llvm = runtime_setup().llvm;
  return llvm >= 22 ? 12040 : llvm > 0 ? 11020 : 0;
}

static rk_status driver_failure(int error, rk_message *message) {
  const char *text = NULL;
  CALL(cuGetErrorString, (int, const char **), error, &text);
  return failure(message, RK_FAILURE, "the driver says: %s (CUDA error %d)",
                 text ? text : "unknown error", error);
}

// Containers show the driver's node but not always the bus.
static bool present(void) {
  return access(system_path("/dev/nvidiactl").text, F_OK) == 0 || pci_has_gpu(PCI_NVIDIA);
}

static void list(GpuList *gpus) {
  rk_message ignored;
  int count = 0;
  if (load_driver(library_name, &ignored) && CALL(cuInit, (unsigned), 0) == 0)
    CALL(cuDeviceGetCount, (int *), &count);
  if (count == 0 && present()) add_gpu(gpus, (Gpu){&nvidia_vendor, -1});
  for (int number = 0; number < count; number++) {
    int handle = number;
    CALL(cuDeviceGet, (int *, int), &handle, number);
    Gpu gpu = {&nvidia_vendor, number, handle};
    snprintf(gpu.arch, sizeof gpu.arch, "sm_%d%d", attribute(&gpu, MAJOR), attribute(&gpu, MINOR));
    if (CALL(cuDeviceGetName, (char *, int, int), gpu.name, sizeof gpu.name, handle) != 0)
      snprintf(gpu.name, sizeof gpu.name, "%s", gpu.arch);
    gpu.units = attribute(&gpu, MULTIPROCESSORS);
    gpu.address = (uint64_t)attribute(&gpu, PCI_DOMAIN) << 32 | attribute(&gpu, PCI_BUS) << 8 |
                  attribute(&gpu, PCI_DEVICE) << 3;
    gpu.integrated = attribute(&gpu, INTEGRATED);
    add_gpu(gpus, gpu);
  }
}

// 90 for sm_90 and sm_90a, and 0 for another vendor's target.
static long capability(const char *arch) {
  return strncmp(arch, "sm_", 3) == 0 ? strtol(arch + 3, NULL, 10) : 0;
}

// LLVM's images are machine code, for later cards of one major version. GCC's are PTX, for all.
static bool runs(const Gpu *gpu, const char *target) {
  const long card = capability(gpu->arch), image = capability(target);
  return image > 0 && card >= image && (card / 10 == image / 10 || !runtime_setup().llvm);
}

static const char *target(const Gpu *gpu) {
  return capability(gpu->arch) == 90 && runtime_setup().llvm ? "sm_90a" : gpu->arch;
}

// LLVM's runtime retains the primary context of each GPU that it starts.
static bool started(const Gpu *gpu) {
  rk_message ignored;
  unsigned flags;
  int active = 0;
  CALL(cuDevicePrimaryCtxGetState, (int, unsigned *, int *), (int)gpu->handle, &flags, &active);
  return active && driver_version() >= version_for_runtime() &&
         check_driver_name(library_name, function("cuInit"), &ignored) == RK_OK;
}

static bool owns(const Gpu *gpu, const void *memory) {
  int number = -1;
  return CALL(cuPointerGetAttribute, (void *, int, uint64_t), &number, POINTER_DEVICE_ORDINAL,
              (uintptr_t)memory) == 0 &&
         number == gpu->number;
}

// The driver answers for this thread's current context.
static bool free_memory(const Gpu *gpu, size_t *bytes) {
  (void)gpu;
  size_t total;
  return CALL(cuMemGetInfo_v2, (size_t *, size_t *), bytes, &total) == 0;
}

static rk_status explain_empty_list(rk_message *message) {
  if (!load_driver(library_name, message))
    return failure(message, RK_FAILURE, "its driver is not installed (%s)", message->text);
  const int error = CALL(cuInit, (unsigned), 0), version = driver_version();
  if (error == STUB_LIBRARY)
    return failure(message, RK_FAILURE,
                   "%s is the CUDA toolkit's stub, not the driver: take its folder out of "
                   "LD_LIBRARY_PATH",
                   library_file(function("cuInit")));
  if (error != 0 && error != NO_DEVICE) return driver_failure(error, message);
  const char *const visible = getenv("CUDA_VISIBLE_DEVICES");
  if (visible)
    return failure(message, RK_FAILURE, "CUDA_VISIBLE_DEVICES='%s' hides it",
                   excerpt(visible, strlen(visible)).text);
  return failure(
      message, RK_FAILURE,
      "the driver, for CUDA %d.%d, does not list it: the driver is too old for the card, "
      "its kernel module is not loaded, or this job or container was given no GPU",
      version / 1000, version % 1000 / 10);
}

// Machine code loads on any driver of the major version of the CUDA that built it, or a later one.
static rk_status check_version(rk_message *message) {
  const int version = driver_version(), for_image = runtime_setup().cuda / 1000 * 1000;
  const int needed = for_image > version_for_runtime() ? for_image : version_for_runtime();
  if (version >= needed) return RK_OK;
  return failure(message, RK_FAILURE,
                 "the driver is too old: it is for CUDA %d.%d, and %s needs %d.%d. Update the "
                 "driver, or build with an older %s",
                 version / 1000, version % 1000 / 10,
                 needed == for_image ? "this build's code" : "this build's OpenMP runtime",
                 needed / 1000, needed % 1000 / 10, needed == for_image ? "CUDA" : "Clang");
}

static rk_status explain_no_context(const Gpu *gpu, int error, rk_message *message) {
  const int mode = attribute(gpu, COMPUTE_MODE);
  if (mode == MODE_PROHIBITED)
    return failure(message, RK_FAILURE,
                   "its compute mode is prohibited: root can run 'nvidia-smi -c DEFAULT'");
  if (error == OUT_OF_MEMORY)
    return failure(message, RK_FAILURE, "its memory is full: nvidia-smi shows what holds it");
  if (mode == MODE_EXCLUSIVE)
    return failure(message, RK_FAILURE,
                   "its compute mode is exclusive, and another process has it: nvidia-smi shows "
                   "which. CUDA_VISIBLE_DEVICES gives each process a card of its own");
  return driver_failure(error, message);
}

// Takes the primary context, as the offload runtime does, to learn why that fails.
static rk_status check_context(const Gpu *gpu, rk_message *message) {
  void *context;
  const int error = CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, (int)gpu->handle);
  if (error != 0) return explain_no_context(gpu, error, message);
  size_t bytes;
  bool known = false;
  if (CALL(cuCtxPushCurrent_v2, (void *), context) == 0) {
    known = free_memory(gpu, &bytes);
    CALL(cuCtxPopCurrent_v2, (void **), &context);
  }
  CALL(cuDevicePrimaryCtxRelease_v2, (int), (int)gpu->handle);
  return known ? check_free_memory(bytes, message) : RK_OK;
}

static rk_status check(const Gpu *gpu, rk_message *message) {
  if (gpu->number < 0) return explain_empty_list(message);
  rk_status status = check_version(message);
  if (status == RK_OK) status = check_driver_name(library_name, function("cuInit"), message);
  return status == RK_OK ? check_context(gpu, message) : status;
}

// The calling thread may have another GPU's context, or none.
static rk_status synchronize(const Gpu *gpu, rk_message *message) {
  void *context;
  int error = CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, (int)gpu->handle);
  if (error != 0) return driver_failure(error, message);
  error = CALL(cuCtxPushCurrent_v2, (void *), context);
  if (error == 0) {
    error = CALL(cuCtxSynchronize, (void));
    CALL(cuCtxPopCurrent_v2, (void **), &context);
  }
  CALL(cuDevicePrimaryCtxRelease_v2, (int), (int)gpu->handle);
  return error == 0 ? RK_OK : driver_failure(error, message);
}

static void prepare(const Gpu *gpu) {
  // A blocking launch that spins, and does not sleep, has a third of the latency. LLVM's runtime
  // asks for sleep. CUDA's default spins while each context has a core, and JAX expects it.
  CALL(cuDevicePrimaryCtxSetFlags_v2, (int, unsigned), (int)gpu->handle, SCHEDULE_AUTO);
  // GCC's kernels call through pointers, so the driver cannot size their stacks, and gives 1 KB.
  if (!runtime_setup().llvm) CALL(cuCtxSetLimit, (int, size_t), LIMIT_STACK_SIZE, GCC_STACK_BYTES);
}

static void *pinned_alloc(size_t bytes) {
  void *memory = NULL;
  return CALL(cuMemAllocHost_v2, (void **, size_t), &memory, bytes) == 0 ? memory : NULL;
}

static void pinned_free(void *memory) { CALL(cuMemFreeHost, (void *), memory); }

const Vendor nvidia_vendor = {.name = "NVIDIA",
                              .target_prefix = "sm_",
                              .memory_kind = RK_MEMORY_CUDA,
                              .present = present,
                              .list = list,
                              .runs = runs,
                              .target = target,
                              .started = started,
                              .check = check,
                              .owns = owns,
                              .synchronize = synchronize,
                              .free_memory = free_memory,
                              .prepare = prepare,
                              .pinned_alloc = pinned_alloc,
                              .pinned_free = pinned_free};

#include "offload/platform/vendor.h"

#include <dlfcn.h>
#include <glob.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "offload/platform/target.h"
#include "src/base/message.h"

static const char cuda_driver[] = "libcuda.so.1";
enum { PCI_NVIDIA = 0x10de, PCI_AMD = 0x1002, PCI_DISPLAY = 0x03, PCI_ACCELERATOR = 0x12 };
enum {
  CUDA_SPIN = 1,
  CUDA_MULTIPROCESSORS = 16,
  CUDA_MAJOR = 75,
  CUDA_MINOR = 76,
  CUDA_STACK_LIMIT = 0
};
enum { GCC_STACK_BYTES = 6 << 10 }; // the leaf kernel takes about half

static void *loaded_function(const char *library, const char *name) {
  void *const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) return NULL;
  void *const function = dlsym(handle, name);
  dlclose(handle);
  return function;
}

// The number in the file `name` of `folder`, or 0.
static unsigned long long read_number(const char *folder, const char *name) {
  char path[512], text[32] = "";
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *const file = fopen(path, "r");
  if (!file) return 0;
  const bool got = fgets(text, sizeof text, file) != NULL;
  fclose(file);
  return got ? strtoull(text, NULL, 0) : 0;
}

typedef struct {
  bool nvidia, amd;
  size_t amd_free; // on the card that has least
} Cards;

static Cards find_cards(void) {
  // Containers and WSL show the driver's node but not always the bus.
  Cards cards = {.nvidia = access("/dev/nvidiactl", F_OK) == 0};
  glob_t found;
  if (glob("/sys/bus/pci/devices/*", 0, NULL, &found) != 0) return cards;
  for (size_t i = 0; i < found.gl_pathc; i++) {
    const char *const folder = found.gl_pathv[i];
    const unsigned long long kind = read_number(folder, "class") >> 16;
    if (kind != PCI_DISPLAY && kind != PCI_ACCELERATOR) continue;
    cards.nvidia |= read_number(folder, "vendor") == PCI_NVIDIA;
    if (read_number(folder, "vendor") != PCI_AMD) continue;
    const size_t spare =
        read_number(folder, "mem_info_vram_total") - read_number(folder, "mem_info_vram_used");
    if (!cards.amd || spare < cards.amd_free) cards.amd_free = spare;
    cards.amd = true;
  }
  globfree(&found);
  return cards;
}

static bool built_for(const char *prefix) { return strstr(rk_targets(), prefix) != NULL; }

static void *cuda_function(const char *name) {
  return built_for("sm_") ? loaded_function(cuda_driver, name) : NULL;
}

// The driver answers for the context that this thread used last.
static void enter_context(int id) {
  if (ROOKERY_OFFLOADS) omp_target_free(omp_target_alloc(1 << 20, id), id);
}

void vendor_prepare(int id) {
  int (*const set_flags)(int, unsigned) = cuda_function("cuDevicePrimaryCtxSetFlags_v2");
  if (set_flags) set_flags(id, CUDA_SPIN);
  if (!GCC_OFFLOADS) return;
  // GCC's kernels call through pointers, so the driver cannot size their stacks, and gives 1 KB.
  enter_context(id);
  int (*const set_limit)(int, size_t) = cuda_function("cuCtxSetLimit");
  if (set_limit) set_limit(CUDA_STACK_LIMIT, GCC_STACK_BYTES);
}

void vendor_name(int id, char *name, size_t size) {
  int (*const get_name)(char *, int, int) = cuda_function("cuDeviceGetName");
  if (!get_name || get_name(name, (int)size, id) != 0) snprintf(name, size, "AMD GPU");
}

void cpu_name(char *name, size_t size) {
  char line[256], model[sizeof line] = "CPU";
  FILE *const file = fopen("/proc/cpuinfo", "r");
  while (file && fgets(line, sizeof line, file))
    if (sscanf(line, "model name : %255[^\n]", model) == 1) break;
  if (file) fclose(file);
  snprintf(name, size, "%.*s", (int)size - 1, model);
}

size_t vendor_free_memory(int id) {
  enter_context(id);
  int (*const get_info)(size_t *, size_t *) = cuda_function("cuMemGetInfo_v2");
  size_t spare = 0, total = 0;
  if (get_info && get_info(&spare, &total) == 0) return spare;
  spare = find_cards().amd_free;
  return spare > 0 ? spare : (size_t)1 << 30;
}

// Only the size of a search's batch depends on it, so a guess serves for AMD.
int vendor_multiprocessors(int id) {
  int (*const get_attribute)(int *, int, int) = cuda_function("cuDeviceGetAttribute");
  int count = 0;
  return get_attribute && get_attribute(&count, CUDA_MULTIPROCESSORS, id) == 0 ? count : 128;
}

// LLVM's extension. A build with no GPU target neither links it nor calls it.
__attribute__((weak)) void *llvm_omp_target_alloc_host(size_t bytes, int id);
__attribute__((weak)) void llvm_omp_target_free_host(void *memory, int id);

// GCC's runtime has no such call, so there the driver is asked.
void *vendor_pinned_alloc(int id, size_t bytes) {
  if (llvm_omp_target_alloc_host) return llvm_omp_target_alloc_host(bytes, id);
  enter_context(id);
  int (*const allocate)(void **, size_t) = cuda_function("cuMemAllocHost_v2");
  void *memory = NULL;
  return allocate && allocate(&memory, bytes) == 0 ? memory : NULL;
}

void vendor_pinned_free(int id, void *memory) {
  if (llvm_omp_target_free_host) {
    llvm_omp_target_free_host(memory, id);
    return;
  }
  enter_context(id);
  int (*const release)(void *) = cuda_function("cuMemFreeHost");
  if (release) release(memory);
}

bool vendor_gpu_present(void) {
  const Cards cards = find_cards();
  return cards.nvidia || cards.amd;
}

static rk_status explain_nvidia(rk_message *message) {
  void *const driver = dlopen(cuda_driver, RTLD_LAZY);
  if (!driver)
    return failure(message, RK_FAILURE, "the NVIDIA GPU has no driver: %s does not load",
                   cuda_driver);
  int (*const init)(unsigned) = dlsym(driver, "cuInit");
  int (*const error_text)(int, const char **) = dlsym(driver, "cuGetErrorString");
  int (*const attribute)(int *, int, int) = dlsym(driver, "cuDeviceGetAttribute");
  const int error = init(0);
  if (error != 0) {
    const char *text = NULL;
    error_text(error, &text);
    return failure(message, RK_FAILURE, "the NVIDIA driver says: %s%s",
                   text ? text : "unknown error",
                   getenv("CUDA_VISIBLE_DEVICES") ? " (CUDA_VISIBLE_DEVICES is set)" : "");
  }
  int major = 0, minor = 0;
  attribute(&major, CUDA_MAJOR, 0);
  attribute(&minor, CUDA_MINOR, 0);
  return failure(message, RK_FAILURE,
                 "the NVIDIA GPU is sm_%d%d, and this build (%s) has no code that loads on it: "
                 "configure with -DROOKERY_OFFLOAD=sm_%d%d",
                 major, minor, rk_targets(), major, minor);
}

static rk_status explain_amd(rk_message *message) {
  if (built_for("gfx") && access("/dev/kfd", R_OK | W_OK) != 0)
    return failure(message, RK_FAILURE,
                   "the AMD GPU needs the amdgpu driver and access to /dev/kfd (the render group)");
  if (built_for("gfx") && !dlopen("libhsa-runtime64.so", RTLD_LAZY))
    return failure(message, RK_FAILURE, "the AMD GPU needs ROCm's libhsa-runtime64.so");
  return failure(message, RK_FAILURE,
                 "this build (%s) has no code that loads on the AMD GPU: configure with "
                 "-DROOKERY_OFFLOAD=auto, or the gfx name that rocminfo gives",
                 rk_targets());
}

rk_status vendor_explain_absence(rk_message *message) {
  const char *const policy = getenv("OMP_TARGET_OFFLOAD");
  if (policy && strcasecmp(policy, "disabled") == 0)
    return failure(message, RK_FAILURE, "OMP_TARGET_OFFLOAD=%s keeps every region on the host",
                   policy);
  const Cards cards = find_cards();
  if (cards.nvidia && (built_for("sm_") || !cards.amd)) return explain_nvidia(message);
  if (cards.amd) return explain_amd(message);
  return failure(message, RK_FAILURE,
                 "this machine has no NVIDIA or AMD GPU (the build's targets: %s)", rk_targets());
}

#include "offload/platform/runtime/device.h"

#include <limits.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

#include "offload/platform/mma/families.h"
#include "offload/platform/runtime/choose.h"
#include "offload/platform/runtime/cpu.h"
#include "offload/platform/runtime/explain.h"
#include "offload/platform/simt/numbers.h"
#include "offload/platform/simt/team.h"
#include "src/core/message.h"

typedef struct {
  int left_host, gpu, threads, expected_threads, lanes, large_team;
  bool matrix_units, inexact_mixed_signs;
} Probe;

// Runs one team to learn where it runs and what it was compiled with. The device count alone
// proves nothing: with offloading disabled, regions run on the host in silence.
static Probe probe_device(const Device *device) {
  Probe probe = {0};
#pragma omp target teams distribute LAUNCH(device, 1, 4) map(tofrom : probe)
  for (int block = 0; block < 1; block++) {
#pragma omp parallel num_threads(TEAM_THREADS)
    if (team_thread() == 0)
      probe = (Probe){!omp_is_initial_device(),
                      TARGET_GPU,
                      omp_get_num_threads(),
                      TEAM_THREADS,
                      LANES,
                      LARGE_TEAM,
                      HAS_MATRIX_UNITS,
                      INEXACT_MIXED_SIGNS};
  }
  return probe;
}

static void keep_constants(Device *device, Probe probe) {
  device->gpu = probe.gpu || (GCC_OFFLOADS && probe.left_host);
  device->lanes = probe.lanes;
  device->threads = probe.threads;
  device->large_team = probe.large_team;
  device->team_size = BLOCK_ITEMS;
  if (device->gpu)
    snprintf(device->model, sizeof device->model, "%s", device->card.name);
  else
    cpu_name(device->model, sizeof device->model);
  device->matrix_units = probe.matrix_units;
  device->inexact_mixed_signs = probe.inexact_mixed_signs;
}

// On a CPU the runtime warns at every launch that it cannot give a team BLOCK_ITEMS threads, and
// by default gives all teams together no more threads than there are cores.
static void prepare_cpu_runtime(bool for_device) {
#ifdef KMP_VERSION_MAJOR
  if (for_device) {
    char settings[96];
    snprintf(settings, sizeof settings,
             "KMP_TEAMS_THREAD_LIMIT=%d|OMP_NUM_THREADS=%d|KMP_BLOCKTIME=0",
             RK_MAX_THREADS * CPU_DEVICE_THREADS, CPU_DEVICE_THREADS);
    kmp_set_defaults(settings);
  }
  kmp_set_warnings_off();
#else
  (void)for_device;
#endif
}

static rk_status open_for_choice(int id, void *device, const Gpu **gpu, rk_message *message) {
  *gpu = &((Device *)device)->card;
  return device_open(id, device, message);
}

rk_status device_open(int id, Device *device, rk_message *message) {
  if (id == RK_DEFAULT_DEVICE) return open_default_device(open_for_choice, device, message);
  const int count = omp_get_num_devices();
  if (count == 0) return explain_no_device(message);
  if (id < 0 || id >= count)
    return failure(message, RK_FAILURE, "there is no device %d: they are numbered 0 to %d", id,
                   count - 1);

  const bool cpu = strcmp(rk_targets(), "x86_64") == 0;
  prepare_cpu_runtime(cpu);
  // Each of GCC's teams takes memory from the device's small heap.
  const int teams = cpu ? 2 : GCC_OFFLOADS ? 2048 : INT_MAX / BLOCK_ITEMS;
  *device = (Device){.id = id, .offloads = true, .teams = teams};
  const rk_status status = gpu_open(id, &device->card, message);
  if (status != RK_OK) return status;
  const Probe probe = probe_device(device);
  if (!probe.left_host) return explain_no_device(message);
  if (probe.threads != probe.expected_threads)
    return failure(message, RK_FAILURE,
                   "device %d gave a team %d threads, not %d: unset OMP_THREAD_LIMIT, "
                   "OMP_TEAMS_THREAD_LIMIT and OMP_DYNAMIC",
                   id, probe.threads, probe.expected_threads);
  keep_constants(device, probe);

  const char *const name = device->gpu ? device->model : "LLVM's CPU device";
  snprintf(device->description, sizeof device->description, "%s, %d lane%s, %s", name,
           device->lanes, device->lanes == 1 ? "" : "s",
           GCC_OFFLOADS           ? "no networks"
           : device->matrix_units ? "matrix units"
                                  : "plain matrix product");
  return RK_OK;
}

rk_status device_require_numbers(const Device *device, rk_message *message) {
  if (!GCC_OFFLOADS || !device->offloads) return RK_OK;
  return failure(message, RK_FAILURE,
                 "unsupported: GCC cannot compile fp16 for a GPU, so this build runs networks and "
                 "matrix products only with `RK_BACKEND_HOST`. Build with Clang for the GPU");
}

void device_open_host(int threads, Device *device) {
  prepare_cpu_runtime(false);
  *device = (Device){.id = omp_get_initial_device(), .teams = threads};
  keep_constants(device, probe_device(device));
  snprintf(device->description, sizeof device->description, "%d thread%s, %d-bit vectors", threads,
           threads == 1 ? "" : "s", VECTOR_SIZE * 32);
}

rk_status device_tune(Device *device, int teams, int team_size, rk_message *message) {
  const int least = least_team_size(device);
  if (teams < 0 || (!device->gpu && teams > RK_MAX_THREADS))
    return failure(message, RK_BAD_INPUT, "the limit is %d teams on a CPU", RK_MAX_THREADS);
  if (team_size != 0 &&
      (team_size < least || team_size > device->threads || team_size & (team_size - 1)))
    return failure(message, RK_BAD_INPUT, "the team size here is a power of two from %d to %d",
                   least, device->threads);
  if (teams > 0) device->teams = teams;
  if (team_size > 0) device->team_size = team_size;
  return RK_OK;
}

// Each platform primitive alone, against plain loops. A failure here points at the toolchain or the
// platform layer, not at chess.
#pragma once

#include "offload/platform/runtime/device.h"
#include "src/core/random.h"

typedef struct {
  const Device *on;
  Random random;
  size_t compared, different; // numbers
  rk_message detail;          // of the first that differs
  bool failed;                // to allocate or to copy
  bool unsupported;           // by this build on this device, as `detail` says
} Check;

void check_memory(Check *check);
void check_launch(Check *check);
void check_barrier(Check *check);
void check_grid_barrier(Check *check);
void check_team_pair(Check *check);
void check_atomics(Check *check);
void check_lanes(Check *check);
void check_scan(Check *check);
void check_bits(Check *check);
void check_numbers(Check *check);
void check_matrix_product(Check *check);
void check_int8_product(Check *check);

// Helpers for writing a check.

// False, and the check is unsupported, if the device has no floating-point kernels.
bool has_numbers(Check *check);

// Copies `data` to the device, runs a kernel on it, and copies it back. False if that failed.
bool round_trip(Check *check, void *data, size_t bytes,
                void (*launch)(Check *check, void *on_device, const void *context),
                const void *context);

void expect(Check *check, const char *what, int index, uint64_t found, uint64_t wanted);

// `bound` is absolute.
void expect_near(Check *check, const char *what, int index, double found, double wanted,
                 double bound);

// `tolerance` is relative.
void expect_real(Check *check, const char *what, int index, double found, double wanted,
                 double tolerance);

// The cases of a differential run.
#pragma once

#include "src/diff/compare.h"

typedef struct {
  uint64_t seed;
  size_t positions;  // slower cases take a share of them
  const rk_net *net; // NULL for random networks
  void (*on_case)(void *context, const char *name, const Comparison *comparison);
  void *context;
} DiffOptions;

// Holds `a` against `b` in every case, and reports each as it ends.
rk_status run_diff(rk_backend *a, rk_backend *b, const DiffOptions *options, rk_message *message);

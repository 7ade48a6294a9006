// What OpenMP cannot ask or set, from the GPU's driver. The library links to no driver: these use
// the one that the OpenMP runtime has loaded.
#pragma once

#include <rookery/rookery.h>

// Makes blocking launches spin, not sleep, which saves two thirds of their latency.
// Under GCC it gives each thread the stack that the kernels need.
void vendor_prepare(int id);

void vendor_name(int id, char *name, size_t size);
void cpu_name(char *name, size_t size);
size_t vendor_free_memory(int id);
int vendor_multiprocessors(int id);
void *vendor_pinned_alloc(int id, size_t bytes);
void vendor_pinned_free(int id, void *memory);

// Whether the machine has an NVIDIA or AMD GPU, usable or not.
bool vendor_gpu_present(void);

// Says why no region can leave the host, and returns RK_FAILURE.
rk_status vendor_explain_absence(rk_message *message);

// Perft without merging, launched by CUDA. Each function returns NULL, or the cause of its failure.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Starts the first GPU.
const char *native_open(char *name, size_t size);

// `board` is a Board, and `depth` at least 3. A ply before the last three may have 2^22 positions.
const char *native_perft(const void *board, int depth, uint64_t *nodes);

#ifdef __cplusplus
}
#endif

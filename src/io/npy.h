// Writing an array in NumPy's .npy format, a row at a time.
#pragma once

#include <rookery/rookery.h>
#include <stdio.h>

typedef enum { NPY_FLOAT32, NPY_INT64, NPY_UINT16, NPY_UINT64 } NpyType;

typedef struct {
  FILE *file; // NULL if it is not open
  char *path;
  NpyType type;
  size_t shape[2]; // of a row; 0 for an axis that it lacks
  size_t rows;
} Npy;

// Close the array even on failure.
rk_status open_npy(const char *path, NpyType type, const size_t shape[2], Npy *array,
                   rk_message *message);

// A failure shows at the next flush.
void append_npy_rows(Npy *array, const void *rows, size_t count);
static inline void append_npy(Npy *array, const void *row) { append_npy_rows(array, row, 1); }

// Leaves a whole file, which holds the rows so far.
rk_status flush_npy(Npy *array, rk_message *message);

void close_npy(Npy *array);

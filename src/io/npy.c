#include "src/io/npy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/message.h"

// The header has room for any number of rows, so it can be rewritten in place.
enum { HEADER_BYTES = 128, PREFIX_BYTES = 10 };

static const struct {
  const char *code;
  size_t bytes;
} types[] = {[NPY_FLOAT32] = {"f4", 4},
             [NPY_INT64] = {"i8", 8},
             [NPY_UINT16] = {"u2", 2},
             [NPY_UINT64] = {"u8", 8}};

static void make_header(const Npy *array, char header[HEADER_BYTES]) {
  static const char prefix[PREFIX_BYTES] = {
      '\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, HEADER_BYTES - PREFIX_BYTES, 0};
  char *next = mempcpy(memset(header, ' ', HEADER_BYTES), prefix, sizeof prefix);
  next += sprintf(next, "{'descr': '%c%s', 'fortran_order': False, 'shape': (%zu,",
                  __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>', types[array->type].code,
                  array->rows);
  for (int i = 0; i < 2 && array->shape[i]; i++) next += sprintf(next, " %zu,", array->shape[i]);
  next[0] = ')';
  next[1] = '}';
  header[HEADER_BYTES - 1] = '\n';
}

rk_status open_npy(const char *path, NpyType type, const size_t shape[2], Npy *array,
                   rk_message *message) {
  *array = (Npy){NULL, strdup(path), type, {shape[0], shape[1]}};
  if (!array->path) return out_of_memory(message);
  array->file = fopen(path, "wbe");
  if (!array->file || fseek(array->file, HEADER_BYTES, SEEK_SET) != 0)
    return write_failed(message, RK_BAD_INPUT, path);
  return flush_npy(array, message);
}

void append_npy_rows(Npy *array, const void *rows, size_t count) {
  size_t bytes = types[array->type].bytes;
  for (int i = 0; i < 2 && array->shape[i]; i++) bytes *= array->shape[i];
  array->rows += fwrite_unlocked(rows, bytes, count, array->file);
}

rk_status flush_npy(Npy *array, rk_message *message) {
  char header[HEADER_BYTES];
  make_header(array, header);
  if (fflush(array->file) != 0 || ferror(array->file) ||
      pwrite(fileno(array->file), header, sizeof header, 0) != sizeof header)
    return write_failed(message, RK_FAILURE, array->path);
  return RK_OK;
}

void close_npy(Npy *array) {
  if (array->file) fclose(array->file);
  free(array->path);
}

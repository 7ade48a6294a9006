// The last step of the kernels that make the input of a layer in int8.
#pragma once

#include "offload/net/kernels.h"
#include "offload/platform/simt/numbers.h"

// Rounds a vector to bytes. `to` is aligned to their size.
INLINE void store_bytes(uint8_t *to, Vector vector) {
  typedef uint32_t Bytes __attribute__((vector_size(VECTOR_SIZE), may_alias));
  Bytes bytes;
  round_to_bytes((const float *)&vector, VECTOR_SIZE, &bytes);
  *(Bytes *)to = bytes;
}

// What a quantiser has for one vector of columns.
typedef struct {
  uint8_t *bytes; // in the first row
  int pitch;
  Vector multipliers, zero_points;
} QuantiserColumns;

// From `column` on, in rows of `width`.
INLINE QuantiserColumns quantiser_columns(Quantiser quantiser, int width, int column) {
  return (QuantiserColumns){quantiser.bytes + column, quantised_pitch(width),
                            load_vector(quantiser.parameters, column, DTYPE_FP32),
                            load_vector(quantiser.parameters, width + column, DTYPE_FP32)};
}

INLINE void store_quantised(QuantiserColumns columns, size_t row, Vector vector) {
  store_bytes(columns.bytes + row * columns.pitch,
              vector * columns.multipliers + columns.zero_points);
}

// The same for one number.
INLINE void store_quantised_number(Quantiser quantiser, int width, size_t row, int column,
                                   float number) {
  const float pair[2] = {number * quantiser.parameters[column] +
                         quantiser.parameters[width + column]};
  uint8_t bytes[2];
  round_to_bytes(pair, 2, bytes);
  quantiser.bytes[row * quantised_pitch(width) + column] = bytes[0];
}

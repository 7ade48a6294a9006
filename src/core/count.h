// Arithmetic on the host for rk_count, through the compiler's 128-bit integer.
#pragma once

#include "src/core/message.h"

typedef unsigned __int128 Wide;

static inline Wide wide_of(rk_count count) { return (Wide)count.high << 64 | count.low; }
static inline rk_count count_of(Wide wide) {
  return (rk_count){(uint64_t)wide, (uint64_t)(wide >> 64)};
}

// Reads `length` decimal digits. False if there are none, or others, or the number is too large.
static inline bool parse_wide(const char *text, size_t length, Wide *number) {
  *number = 0;
  for (size_t i = 0; i < length; i++) {
    const unsigned digit = text[i] - '0';
    if (digit > 9 || *number > (~(Wide)0 - digit) / 10) return false;
    *number = *number * 10 + digit;
  }
  return length > 0;
}

static inline rk_status count_overflowed(rk_message *message) {
  return failure(message, RK_FAILURE, "the count does not fit in 128 bits");
}

static inline rk_status add_counts(rk_count *sums, const rk_count *counts, size_t length,
                                   rk_message *message) {
  for (size_t i = 0; i < length; i++) {
    sums[i] = count_of(wide_of(sums[i]) + wide_of(counts[i]));
    if (wide_of(sums[i]) < wide_of(counts[i])) return count_overflowed(message);
  }
  return RK_OK;
}

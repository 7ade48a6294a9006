// Arithmetic on rk_count, on the host.
#pragma once

#include <rookery/rookery.h>

typedef unsigned __int128 Wide;

static inline Wide wide_of(rk_count count) { return (Wide)count.high << 64 | count.low; }
static inline rk_count count_of(Wide wide) {
  return (rk_count){(uint64_t)wide, (uint64_t)(wide >> 64)};
}

// Reads `length` decimal digits. False if there are none, or others, or the number is too large.
bool parse_wide(const char *text, size_t length, Wide *number);

rk_status count_overflowed(rk_message *message);

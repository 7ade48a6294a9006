// Operations on 64-bit words.
#pragma once

#include <stdint.h>

#include "offload/platform/target.h"

INLINE int count_bits(uint64_t word) { return __builtin_popcountll(word); }

// `word` is not zero.
INLINE int lowest_bit(uint64_t word) { return __builtin_ctzll(word); }
INLINE int highest_bit(uint64_t word) { return 63 - __builtin_clzll(word); }

// Clears one set bit and returns its index. Which one is the target's choice.
INLINE int take_bit(uint64_t *word) {
  const int index = lowest_bit(*word);
  *word &= *word - 1;
  return index;
}

INLINE uint64_t reverse_bytes(uint64_t word) { return __builtin_bswap64(word); }

// Operations on 64-bit words.
#pragma once

#include <stdint.h>

#include "offload/platform/simt/target.h"

// For lowest_bit and highest_bit, `word` is not zero.
#ifdef __CUDACC__
INLINE int count_bits(uint64_t word) { return __popcll(word); }
INLINE int lowest_bit(uint64_t word) { return __clzll(__brevll(word)); }
INLINE int highest_bit(uint64_t word) { return 63 - __clzll(word); }
#else
INLINE int count_bits(uint64_t word) {
  int count = __builtin_popcountll(word);
#if GCC_OFFLOADS
  __asm__("" : "+r"(count)); // or its lowest bit is made by a call, which crashes a simd loop
#endif
  return count;
}

INLINE int lowest_bit(uint64_t word) { return __builtin_ctzll(word); }
INLINE int highest_bit(uint64_t word) { return 63 - __builtin_clzll(word); }
#endif

// NVIDIA's registers have 32 bits. The next three functions say in PTX how to work on the halves of
// a word, because the compilers' own code takes more instructions of the integer pipeline.
#if NVIDIA_INTRINSICS || defined(__CUDACC__)
INLINE int only_bit(uint64_t word) {
  int index;
  __asm__("{ .reg .pred upper; .reg .b32 low, high; mov.b64 {low, high}, %1;"
          "setp.ne.u32 upper, high, 0; or.b32 low, low, high; bfind.u32 %0, low;"
          "@upper add.u32 %0, %0, 32; }"
          : "=r"(index)
          : "l"(word));
  __builtin_assume(index >= 0 && index < 64);
  return index;
}

INLINE int bit_at(uint64_t word, int index) {
  uint32_t low;
  __asm__("{ .reg .b64 shifted; shr.u64 shifted, %1, %2; cvt.u32.u64 %0, shifted; }"
          : "=r"(low)
          : "l"(word), "r"(index));
  return (int)(low & 1);
}

// The lop3 is ~half & less: the bits below the lowest that is set.
INLINE int take_bit(uint64_t *word) {
  int index;
  __asm__("{ .reg .pred upper; .reg .b32 low, high, half, less; mov.b64 {low, high}, %1;"
          "setp.eq.u32 upper, low, 0; selp.b32 half, high, low, upper; add.u32 less, half, -1;"
          "lop3.b32 half, half, less, 0, 0x0c; popc.b32 %0, half; @upper add.u32 %0, %0, 32;"
          "and.b32 low, low, less; @upper and.b32 high, high, less; mov.b64 %1, {low, high}; }"
          : "=r"(index), "+l"(*word));
  __builtin_assume(index >= 0 && index < 64);
  return index;
}
#else
// The index of a word's one set bit.
INLINE int only_bit(uint64_t word) { return lowest_bit(word); }

// Bit `index` of a word, as 0 or 1.
INLINE int bit_at(uint64_t word, int index) { return (int)(word >> index & 1); }

// Clears one set bit and returns its index. Which one is the target's choice.
INLINE int take_bit(uint64_t *word) {
  const int index = lowest_bit(*word);
  *word &= *word - 1;
  return index;
}
#endif

INLINE uint64_t reverse_bytes(uint64_t word) {
#ifdef __CUDACC__
  return (uint64_t)__byte_perm(word, 0, 0x0123) << 32 | __byte_perm(word >> 32, 0, 0x0123);
#elif GCC_OFFLOADS // where the builtin is a call
  word = (word >> 8 & 0x00ff00ff00ff00ff) | (word & 0x00ff00ff00ff00ff) << 8;
  word = (word >> 16 & 0x0000ffff0000ffff) | (word & 0x0000ffff0000ffff) << 16;
  return word >> 32 | word << 32;
#else
  return __builtin_bswap64(word);
#endif
}

// Returns `word`. On a GPU the compiler cannot see that, so it computes anew what is derived from
// the result, and does not keep in registers what it derived from `word` before.
INLINE uint64_t opaque(uint64_t word) {
#if NVIDIA_INTRINSICS || defined(__CUDACC__)
  __asm__ volatile("" : "+l"(word));
#endif
  return word;
}

// Exact integer division and square roots for the search. A GPU has no instruction for either, and
// its compiler's 64-bit division is a long call, so each is estimated in fp32 and then corrected.
#pragma once

#include <stdint.h>

#include "offload/platform/simt/numbers.h"

// dividend / divisor, rounded down and kept from 0 to `cap`, which is at most 2^17. The estimate is
// then within a quarter of the quotient, so its nearest integer is the result or one more.
INLINE uint32_t small_quotient(int64_t dividend, uint32_t divisor, uint32_t cap) {
  const float estimate = fast_divide((float)dividend, (float)divisor);
  const float most = (float)(cap + 1);
  const uint32_t nearest =
      (uint32_t)((estimate < most ? estimate > 1 ? estimate : 1 : most) + 0.5F);
  const uint32_t quotient = nearest - ((int64_t)((uint64_t)nearest * divisor) > dividend);
  return quotient < cap ? quotient : cap;
}

// dividend / divisor, rounded down. A quotient of 2^31 or more gives a number from 2^31 to 2^31 +
// 2^17. The first estimate is cut by 2^-18, which is more than its error, so the rest is positive.
INLINE uint32_t divide(uint64_t dividend, uint32_t divisor) {
  const float estimate = fast_divide((float)(int64_t)dividend, (float)divisor) * (1 - 0x1p-18F);
  const uint32_t first = (uint32_t)(estimate < 0x1p31F ? estimate : 0x1p31F);
  return first + small_quotient((int64_t)(dividend - (uint64_t)first * divisor), divisor, 1 << 17);
}

// dividend / divisor, rounded towards zero as in C. The quotient must fit.
INLINE int32_t signed_divide(int64_t dividend, uint32_t divisor) {
  const int32_t size = (int32_t)divide(dividend < 0 ? -dividend : dividend, divisor);
  return dividend < 0 ? -size : size;
}

// The square root, rounded down, of a number below 2^48.
INLINE uint32_t square_root(uint64_t number) {
  uint32_t root = (uint32_t)sqrtf((float)(int64_t)number);
  while ((uint64_t)root * root > number) root--;
  while ((uint64_t)(root + 1) * (root + 1) <= number) root++;
  return root;
}

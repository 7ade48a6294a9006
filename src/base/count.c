#include "src/base/count.h"

#include <string.h>

#include "src/base/message.h"

void rk_count_text(rk_count count, char text[RK_COUNT_TEXT_SIZE]) {
  char digits[RK_COUNT_TEXT_SIZE] = "";
  size_t first = sizeof digits - 1;
  Wide rest = wide_of(count);
  do {
    digits[--first] = (char)('0' + rest % 10);
    rest /= 10;
  } while (rest);
  memcpy(text, digits + first, sizeof digits - first);
}

bool parse_wide(const char *text, size_t length, Wide *number) {
  *number = 0;
  for (size_t i = 0; i < length; i++) {
    const unsigned digit = text[i] - '0';
    if (digit > 9 || *number > (~(Wide)0 - digit) / 10) return false;
    *number = *number * 10 + digit;
  }
  return length > 0;
}

rk_status count_overflowed(rk_message *message) {
  return failure(message, RK_FAILURE, "the count does not fit in 128 bits");
}

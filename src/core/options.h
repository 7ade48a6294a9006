// Checks that the public functions share.
#pragma once

#include "src/core/message.h"

// `options`, or if that is NULL a structure of zeros, which lasts to the end of the enclosing
// block.
#define OR_DEFAULTS(options, type) ((options) ? (options) : &(const type){0})

// Refuses an enum's value that is negative or past `last`.
static inline rk_status check_enum(int value, int last, const char *type, rk_message *message) {
  if (value >= 0 && value <= last) return RK_OK;
  return failure(message, RK_BAD_INPUT, "%d is not an %s", value, type);
}

static inline rk_status check_network_options(rk_precision precision, rk_history history,
                                              rk_message *message) {
  const rk_status status = check_enum((int)precision, RK_PRECISION_INT8, "rk_precision", message);
  return status == RK_OK ? check_enum((int)history, RK_HISTORY_ALWAYS, "rk_history", message)
                         : status;
}

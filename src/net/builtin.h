// The bytes of the built-in network: an Lc0 weights file, not compressed.
#pragma once

#include <stdint.h>

extern const uint8_t builtin_net_start[], builtin_net_end[];

// A network's results must have the same bits in a batch of any size. A device takes other kernels
// and tiles for a small batch than for a full one, so this compares those with each other.
#pragma once

#include "offload/check/checks.h"
#include "src/core/network.h"

void compare_batch_sizes(Check *check, rk_backend *backend, NetShape shape, rk_precision precision);

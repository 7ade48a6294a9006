// Calibration for int8: a network's body runs in fp32 on positions that the library makes, which
// are the same on every backend.
#pragma once

#include "offload/net/model.h"

// Runs a model that has MEASURE steps. Returns their statistics on the host, in the order of the
// steps and as one block from malloc; or NULL, if the model's pool has failed.
ChannelStatistics *calibrate(const Model *model);

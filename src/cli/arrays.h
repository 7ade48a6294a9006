// eval's output as a folder of .npy arrays, with labels.csv for the text that goes with them.
#pragma once

#include "src/cli/answer.h"
#include "src/cli/stream.h"

typedef struct Arrays Arrays;

// Close them even on failure.
rk_status open_arrays(const Layout *layout, Arrays **arrays, rk_message *message);

// The batch's results are its evaluations, and its text is its rows of labels.csv.
rk_status write_arrays(Arrays *arrays, const Batch *batch, rk_message *message);

void close_arrays(Arrays *arrays);

// Rounds the weights of a layer in int8. In a narrow convolution each weight's error is passed on
// to the weights whose inputs are correlated with its own, as in GPTQ, so that the errors tend to
// cancel.
#pragma once

#include "offload/net/statistics.h"

// The widest convolution that gets error feedback, whose cost grows with the cube of the width.
enum { MAX_FEEDBACK_CHANNELS = 64 };

typedef struct ErrorFeedback ErrorFeedback;

// For a convolution whose `channels` inputs are quantised with these multipliers. It is one block
// from malloc, or NULL if there is no memory.
ErrorFeedback *find_error_feedback(ChannelStatistics input, int channels, const float *multipliers);

// Rounds one output's weights to whole numbers from -127 to 127: to the nearest, if `feedback` is
// NULL.
void round_weights(const ErrorFeedback *feedback, const float *weights, int count, float *rounded);

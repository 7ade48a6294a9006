// Activation functions. A NaN stays a NaN, so that an overflow reaches the outputs.
#pragma once

#include "offload/platform/numbers.h"
#include "src/net/network.h"

INLINE float activate(float x, Activation activation) {
  if (activation == ACTIVATION_NONE) return x;
  if (activation == ACTIVATION_RELU) return x < 0 ? 0 : x;
  if (activation == ACTIVATION_SQUARED_RELU) return x < 0 ? 0 : x * x;
  // The others are all ratios in e^x, and flat or straight long before it could overflow.
  const float e = exponential(x > 20 ? 20 : x);
  if (activation == ACTIVATION_SELU) return 1.05070098F * (x > 0 ? x : 1.67326324F * (e - 1));
  if (activation == ACTIVATION_MISH) return x * quotient(e * (e + 2), e * (e + 2) + 2);
  if (activation == ACTIVATION_TANH) return quotient(e * e - 1, e * e + 1);
  return (activation == ACTIVATION_SWISH ? x : 1) * quotient(e, e + 1);
}

INLINE Run activate_each(Run run, Activation activation) {
  UNROLL
  for (int i = 0; i < RUN; i++) run[i] = activate(run[i], activation);
  return run;
}

// The usual ones get code of their own.
INLINE Run activate_run(Run run, Activation activation) {
  if (activation == ACTIVATION_NONE) return run;
  if (activation == ACTIVATION_RELU) return activate_each(run, ACTIVATION_RELU);
  if (activation == ACTIVATION_SQUARED_RELU) return activate_each(run, ACTIVATION_SQUARED_RELU);
  if (activation == ACTIVATION_MISH) return activate_each(run, ACTIVATION_MISH);
  return activate_each(run, activation);
}

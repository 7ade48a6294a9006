#include "offload/net/scales.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "offload/net/round_weights.h"

// A convolution has one zero point, which fills the halo. After ReLU it is 0, and after Mish it
// leaves room for the numbers down to -0.31.
enum { MISH_ZERO_POINT = 16 };

// The bytes cover this many times the range that calibration found, or more.
static const float HEADROOM = 1.25F;

static float statistic(ChannelStatistics s, int row, int channel) {
  return s.numbers[row * s.width + channel];
}

// The range that a channel's 256 bytes must span.
static float needed_range(ChannelStatistics s, int channel, int taps, int zero_point) {
  const float least = statistic(s, LEAST_ROW, channel),
              greatest = statistic(s, GREATEST_ROW, channel);
  if (taps == 1) return greatest - least;
  return 255 *
         fmaxf(greatest / (float)(255 - zero_point), zero_point ? -least / (float)zero_point : 0);
}

// A channel that calibration found quiet may not stay so. It gets a share of the mean range.
static void find_ranges(const Layer *layer, ChannelStatistics s, int zero_point, float *ranges) {
  float mean = 0;
  for (int c = 0; c < layer->inputs; c++) {
    ranges[c] = needed_range(s, c, layer->taps, zero_point);
    mean += ranges[c] / (float)layer->inputs;
  }
  for (int c = 0; c < layer->inputs; c++) ranges[c] = fmaxf(ranges[c], mean > 0 ? mean / 2 : 1);
}

// These arrays have a number for each input channel and tap, as a row of weights does.
static void repeat_for_taps(const Layer *layer, const float *by_channel, float *by_weight) {
  for (int i = 0; i < layer->inputs * layer->taps; i++) by_weight[i] = by_channel[i / layer->taps];
}

// The largest weight in each column, if each output is first scaled to the same size.
static void find_largest_weights(const Layer *layer, const float *ranges, float *largest) {
  const int depth = layer->inputs * layer->taps;
  for (int output = 0; output < layer->outputs; output++) {
    const float *const row = layer->weights + (size_t)output * depth;
    float squares = FLT_MIN;
#pragma omp simd reduction(+ : squares)
    for (int i = 0; i < depth; i++) squares += row[i] * ranges[i] * row[i] * ranges[i];
    const float factor = 1 / sqrtf(squares);
    for (int i = 0; i < depth; i++)
      largest[i] = fabsf(row[i]) * factor > largest[i] ? fabsf(row[i]) * factor : largest[i];
  }
}

// Replaces each channel's range by its step: the difference between two neighbouring bytes. The
// weights are multiplied by it, so a small step, which suits the activations, leaves that channel's
// weights few bits. As in SmoothQuant, the two share the loss: a step is proportional to the root
// of the range over the largest weight.
static void choose_steps(const Layer *layer, float *largest, float *steps) {
  float overall = FLT_MIN, factor = 0;
  for (int c = 0; c < layer->inputs; c++) {
    float own = 0;
    for (int tap = 0; tap < layer->taps; tap++) own = fmaxf(own, largest[c * layer->taps + tap]);
    overall = fmaxf(overall, largest[c] = own);
  }
  for (int c = 0; c < layer->inputs; c++) {
    const float range = steps[c];
    steps[c] = sqrtf(range / fmaxf(largest[c] / overall, 0.01F));
    factor = fmaxf(factor, range / steps[c]);
  }
  for (int c = 0; c < layer->inputs; c++) steps[c] *= factor * HEADROOM / 255;
}

// A dense layer's channels have their own zero points. The mean has the same place among the bytes
// as in the range that was found, so most of the spare bytes go to the longer tail.
static float dense_zero_point(ChannelStatistics s, int channel, float step) {
  const float least = statistic(s, LEAST_ROW, channel), mean = statistic(s, MEAN_ROW, channel);
  const float range = statistic(s, GREATEST_ROW, channel) - least;
  return rintf(255 * (range > 0 ? fminf(fmaxf((mean - least) / range, 0), 1) : 0.5F) - mean / step);
}

// For each weight of a row.
typedef struct {
  float *steps, *zero_points;
  float *means;  // of the numbers that it multiplies, in steps
  float *scaled; // scratch memory
} Columns;

// The bias takes the zero points, and the mean of the error that the weights' rounding makes.
static void quantise_output(const Layer *layer, int output, Columns columns,
                            const ErrorFeedback *feedback, QuantisedLayer *q) {
  const int depth = layer->inputs * layer->taps;
  const float *const row = layer->weights + (size_t)output * depth;
  float *const rounded = q->layer.weights + (size_t)output * depth, *const scaled = columns.scaled;
  float largest = 127 * FLT_MIN;
  for (int i = 0; i < depth; i++) {
    scaled[i] = row[i] * columns.steps[i];
    largest = fabsf(scaled[i]) > largest ? fabsf(scaled[i]) : largest;
  }
  const float scale = q->scales[output] = largest / 127, inverse = 1 / scale;
  for (int i = 0; i < depth; i++) scaled[i] *= inverse;
  round_weights(feedback, scaled, depth, rounded);
  double shift = 0;
#pragma omp simd reduction(+ : shift)
  for (int i = 0; i < depth; i++)
    shift += (scaled[i] - rounded[i]) * columns.means[i] - rounded[i] * columns.zero_points[i];
  q->layer.biases[output] = (float)(layer->biases[output] + scale * shift);
}

// The share of the squares for which a tap reads the board and not the halo.
static float share_on_board(int taps, int tap) {
  return taps == 1 ? 1 : (tap / 3 == 1 ? 1 : 7 / 8.0F) * (tap % 3 == 1 ? 1 : 7 / 8.0F);
}

// Fills the quantiser's parameters and `columns`, which start as zeros.
static void scale_inputs(const Layer *layer, ChannelStatistics input, Columns columns,
                         QuantisedLayer *q) {
  float *const steps = q->quantiser, *const zero_points = q->quantiser + input.width;
  find_ranges(layer, input, q->zero_point, steps);
  repeat_for_taps(layer, steps, columns.steps);
  find_largest_weights(layer, columns.steps, columns.scaled);
  choose_steps(layer, columns.scaled, steps);
  for (int c = 0; c < layer->inputs; c++)
    zero_points[c] = layer->taps == 1 ? dense_zero_point(input, c, steps[c]) : (float)q->zero_point;
  repeat_for_taps(layer, steps, columns.steps);
  repeat_for_taps(layer, zero_points, columns.zero_points);
  for (int i = 0; i < layer->inputs * layer->taps; i++)
    columns.means[i] = statistic(input, MEAN_ROW, i / layer->taps) / columns.steps[i] *
                       share_on_board(layer->taps, i % layer->taps);
  for (int c = 0; c < layer->inputs; c++) q->quantiser[c] = 1 / steps[c];
}

bool quantise_layer(const Layer *layer, ChannelStatistics input, Activation activation,
                    QuantisedLayer *quantised) {
  const size_t depth = (size_t)layer->inputs * layer->taps, outputs = layer->outputs;
  float *const weights =
      calloc((depth + 2) * outputs + 2 * (size_t)input.width + 4 * depth, sizeof(float));
  *quantised = (QuantisedLayer){{layer->inputs, layer->outputs, layer->taps, weights}};
  if (!weights) return false;
  quantised->layer.biases = weights + depth * outputs;
  quantised->scales = quantised->layer.biases + outputs;
  quantised->quantiser = quantised->scales + outputs;
  if (layer->taps == 9 && activation == ACTIVATION_MISH) quantised->zero_point = MISH_ZERO_POINT;
  float *const scratch = quantised->quantiser + 2 * input.width;
  const Columns columns = {scratch, scratch + depth, scratch + 2 * depth, scratch + 3 * depth};
  scale_inputs(layer, input, columns, quantised);

  ErrorFeedback *const feedback =
      input.has_products ? find_error_feedback(input, layer->inputs, quantised->quantiser) : NULL;
  if (input.has_products && !feedback) return false;
  for (int output = 0; output < layer->outputs; output++)
    quantise_output(layer, output, columns, feedback, quantised);
  free(feedback);
  return true;
}

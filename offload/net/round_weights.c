// With H the mean products of a row's inputs, errors e in its weights give the output a mean
// squared error of e^T H e. If H = L L^T, with L lower triangular, that is the sum over j of the
// squares of L[j][j] e[j] + the sum over i > j of L[i][j] e[i]. So the weights are rounded from the
// last to the first, and each is chosen to make its own term small. They are sorted so that the
// errors of those with large inputs have the most others to go to.
#include "offload/net/round_weights.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_WEIGHTS = 9 * MAX_FEEDBACK_CHANNELS };

typedef struct {
  float square; // of its input
  int number;
} Weight;

struct ErrorFeedback {
  int count;
  Weight order[MAX_WEIGHTS];
  float factor[]; // L, as [count][count]
};

// Of the inputs of weights i and j, which count as [channel][tap].
static float product(ChannelStatistics input, const float *multipliers, int i, int j) {
  const int shift = 5 * (j % 9 / 3 - i % 9 / 3) + j % 3 - i % 3;
  const int first = shift >= 0 ? i / 9 : j / 9, second = shift >= 0 ? j / 9 : i / 9;
  return input.numbers[(PRODUCT_ROWS + abs(shift) * input.width + first) * input.width + second] *
         multipliers[first] * multipliers[second];
}

static int compare_weights(const void *first, const void *second) {
  const Weight *const a = first, *const b = second;
  return a->square == b->square ? a->number - b->number : a->square < b->square ? -1 : 1;
}

// Cholesky's factorisation. A hundredth of the mean square is added to the diagonal, which keeps
// H positive definite where a channel was always 0.
ErrorFeedback *find_error_feedback(ChannelStatistics input, int channels,
                                   const float *multipliers) {
  const int count = 9 * channels;
  ErrorFeedback *const feedback = malloc(sizeof *feedback + sizeof(float) * count * count);
  if (!feedback) return NULL;
  feedback->count = count;
  Weight *const order = feedback->order;
  float damping = FLT_MIN;
  for (int i = 0; i < count; i++) {
    order[i] = (Weight){fmaxf(product(input, multipliers, i, i), 0), i}; // and no NaN
    damping += order[i].square / (100.0F * (float)count);
  }
  qsort(order, count, sizeof *order, compare_weights);
  for (int i = 0; i < count; i++) {
    float *const row = feedback->factor + i * count;
    for (int j = 0; j <= i; j++) {
      const float *const other = feedback->factor + j * count;
      float known = 0;
#pragma omp simd reduction(+ : known)
      for (int k = 0; k < j; k++) known += row[k] * other[k];
      const float rest = product(input, multipliers, order[i].number, order[j].number) - known;
      row[j] = j < i ? rest / other[j] : sqrtf(fmaxf(rest, 0) + damping);
    }
  }
  return feedback;
}

// A NaN becomes a number too. Its layer's biases are then NaN, which reports the overflow.
static float nearest(float weight) {
  const float above = weight > -127 ? weight : -127;
  return rintf(above < 127 ? above : 127);
}

void round_weights(const ErrorFeedback *feedback, const float *weights, int count, float *rounded) {
  if (!feedback) {
    for (int i = 0; i < count; i++) rounded[i] = nearest(weights[i]);
    return;
  }
  float passed_on[MAX_WEIGHTS] = {0};
  for (int i = count - 1; i >= 0; i--) {
    const float *const row = feedback->factor + i * feedback->count;
    const int at = feedback->order[i].number;
    rounded[at] = nearest(weights[at] + passed_on[i] / row[i]);
    const float error = weights[at] - rounded[at];
    for (int j = 0; j < i; j++) passed_on[j] += row[j] * error;
  }
}

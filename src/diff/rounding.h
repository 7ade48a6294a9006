// How far rounding alone can move the outputs of a network's heads. docs/networks.md derives it.
#pragma once

#include <rookery/rookery.h>

// The bounds are so many standard deviations. A normal error passes them twice in a billion.
enum { ROUNDING_DEVIATIONS = 6 };

// The variance of the relative error that an evaluation in `precision` leaves in the inputs of the
// heads' last layers.
double rounding_variance(const rk_net *net, rk_precision precision);

// The part of that which int8 has beyond fp16. All of it arises in the body.
double quantisation_variance(const rk_net *net);

// The bounds on the outputs of the heads' last layers in one position, before their softmax, tanh
// or ReLU.
typedef struct {
  double policy, value, moves_left;
} HeadBounds;

// `variance` is the sum of rounding_variance for the two evaluations that are compared. The
// reference evaluates the position, to find the heads' scales. A scale that overflows gives 0.
rk_status head_bounds(const rk_net *net, const rk_game *game, rk_history history, double variance,
                      HeadBounds *bounds, rk_message *message);

// The most that a softmax's `probability` moves, if each logit has `bound`.
double probability_bound(double probability, double bound);

// The same for `q`. `wdl` is NULL for a scalar head.
double q_bound(double q, const double wdl[3], double bound);

// The roundings are taken as independent errors, each uniform within the unit roundoff u, and so of
// relative variance u^2 / 3 at most. A layer is taken to amplify an error as much as it does its
// input. The variances of all the network's roundings then add.
#include "src/diff/rounding.h"

#include <float.h>
#include <math.h>

#include "cpu_ref/ref.h"
#include "src/core/array.h"

typedef struct {
  double stored; // roundings to the precision: of a layer's weights, or of an array of activations
  double added;  // roundings to fp32 in the layers' sums
} Roundings;

// A sum's partial sums grow as it goes, so that their squares are on average half of the total's.
static void count_sum(Roundings *r, int terms) { r->added += terms / 2.0; }

static void count_layer(Roundings *r, const Layer *layer) {
  if (layer->outputs > 0) r->stored += 2; // its weights and its result
  count_sum(r, layer->inputs * layer->taps);
}

static void count_norm(Roundings *r, const Norm *norm) { r->stored += norm->width > 0; }

static void count_feed_forward(Roundings *r, const FeedForward *f) {
  count_layer(r, &f->hidden);
  count_layer(r, &f->output);
  count_norm(r, &f->norm);
}

static void count_encoders(Roundings *r, const rk_net *net, const Encoders *stack) {
  for (const Encoder *e = stack->encoders; e < stack->encoders + stack->count; e++) {
    const Smolgen *const s = &e->smolgen;
    const Layer *const layers[] = {&e->query,    &e->key,   &e->value, &e->output,
                                   &s->compress, &s->first, &s->second};
    for (size_t i = 0; i < LENGTH(layers); i++) count_layer(r, layers[i]);
    if (s->compress.outputs > 0) count_layer(r, &net->smolgen);
    count_norm(r, &s->first_norm);
    count_norm(r, &s->second_norm);
    r->stored += 2; // attention's probabilities and its result
    count_sum(r, e->query.outputs / e->heads + 64);
    count_norm(r, &e->norm);
    count_feed_forward(r, &e->feed_forward);
  }
}

static void count_body(Roundings *r, const rk_net *net) {
  const Embedding *const embedding = &net->embedding;
  r->stored += 1; // the input planes
  count_layer(r, &net->input);
  count_layer(r, &embedding->position);
  count_layer(r, &embedding->position_input);
  r->stored += embedding->norm.width > 0 || embedding->gate_scales;
  count_feed_forward(r, &embedding->feed_forward);
  for (const Residual *block = net->blocks; block < net->blocks + net->block_count; block++) {
    count_layer(r, &block->first);
    count_layer(r, &block->second);
    r->stored += block->squeeze.outputs > 0; // its two layers are in fp32, and its result is not
    count_sum(r, block->squeeze.inputs + block->excite.inputs);
  }
  count_encoders(r, net, &net->stack);
}

// A layer in int8 rounds its weights and its input, each to 255 equal steps. Those span the largest
// numbers, which are taken to be CREST_FACTOR times the root mean square, on both sides of 0. An
// error that is uniform within a step has a twelfth of its square as variance.
double quantisation_variance(const rk_net *net) {
  enum { CREST_FACTOR = 6, RESIDUAL_LAYERS = 2, ENCODER_LAYERS = 4 }; // one after another
  const double step = 2.0 * CREST_FACTOR / 255;
  const int layers = RESIDUAL_LAYERS * net->block_count + ENCODER_LAYERS * net->stack.count;
  return rk_net_int8_flops(net) > 0 ? 2 * layers * step * step / 12 : 0;
}

// The three heads are side by side, so only one of them counts: the one with the most roundings.
double rounding_variance(const rk_net *net, rk_precision precision) {
  const double fp32 = 0x1p-24, unit_roundoff = precision == RK_PRECISION_FP32 ? fp32 : 0x1p-11;
  const Policy *const policy = &net->policy;
  Roundings body = {0}, heads[3] = {0};
  count_body(&body, net);
  const Layer *const layers[3][3] = {
      {&policy->hidden, &policy->output, &policy->key},
      {&net->value.embedding, &net->value.hidden, &net->value.output},
      {&net->moves_left.embedding, &net->moves_left.hidden, &net->moves_left.output}};
  count_encoders(&heads[0], net, &policy->stack);
  double most = 0;
  for (size_t head = 0; head < LENGTH(heads); head++) {
    for (int i = 0; i < 3; i++) count_layer(&heads[head], layers[head][i]);
    most = fmax(most, (body.stored + heads[head].stored) * unit_roundoff * unit_roundoff +
                          (body.added + heads[head].added) * fp32 * fp32);
  }
  return most / 3 + (precision == RK_PRECISION_INT8 ? quantisation_variance(net) : 0);
}

static double bound_of(double scale, double variance) {
  return isfinite(scale) ? ROUNDING_DEVIATIONS * sqrt(variance) * scale : 0;
}

rk_status head_bounds(const rk_net *net, const rk_game *game, rk_history history, double variance,
                      HeadBounds *bounds, rk_message *message) {
  HeadScales scales;
  const rk_status status = ref_head_scales(net, game, history, &scales, message);
  *bounds = (HeadBounds){bound_of(scales.policy, variance), bound_of(scales.value, variance),
                         bound_of(scales.moves_left, variance)};
  return status;
}

// The most that a probability moves if its odds, p / (1 - p), change by a factor within
// exp(+-shift). The less likely side moves most, and by growing. As a probability is stored in
// fp32, one that reads 0 or 1 may be a little inside.
static double odds_bound(double probability, double shift) {
  const double p =
      probability < 0.5 ? fmax(probability, FLT_MIN) : fmax(1 - probability, FLT_EPSILON / 2);
  return p / (p + (1 - p) * exp(-shift)) - p;
}

// The odds depend on differences of two logits, whose errors add in quadrature.
double probability_bound(double probability, double bound) {
  return odds_bound(probability, M_SQRT2 * bound);
}

// q is win less loss. A scalar head's is tanh(z), so that (1 + q) / 2 has odds of exp(2 z).
double q_bound(double q, const double wdl[3], double bound) {
  return wdl ? probability_bound(wdl[0], bound) + probability_bound(wdl[2], bound)
             : 2 * odds_bound((1 + q) / 2, 2 * bound);
}

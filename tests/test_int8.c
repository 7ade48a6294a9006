// int8 on whole networks. diff's cases bound the worst error, and these tests the typical one.
#include <math.h>

#include "src/core/network.h"
#include "src/diff/rounding.h"
#include "tests/support.h"

enum { POSITIONS = 12, LAYERS = 3 };

static const NetShape shapes[] = {
    {2, 40, 8, 0, 1, POLICY_CONVOLUTION, ACTIVATION_RELU, true},
    {2, 72, 0, 0, 1, POLICY_CLASSICAL, ACTIVATION_MISH, true},
    {2, 64, 0, 2, 1, POLICY_ATTENTION, ACTIVATION_RELU, true, false, ENCODERS_TABLE, .usual = true},
};

static rk_net *make_net(NetShape shape) {
  rk_net *net;
  assert_ok(random_net(shape, 1, &net, &message));
  return net;
}

// The root mean square of the errors in each layer of the body, relative to that of its outputs.
static void measure(rk_backend *backend, const rk_net *net, double errors[LAYERS]) {
  Games games;
  assert_ok(random_games(3, GAMES_PLAYED, POSITIONS, &games, &message));
  rk_evaluator *evaluators[2];
  rk_evaluation results[POSITIONS];
  for (int i = 0; i < 2; i++) {
    const rk_eval_options options = {i ? RK_PRECISION_INT8 : RK_PRECISION_FP16};
    assert_ok(rk_evaluator_open_layers(backend, net, &options, (int[]){0, 1, 2}, LAYERS,
                                       &evaluators[i], &message));
    assert_int_equal(rk_evaluator_precision(evaluators[i]), options.precision);
    assert_ok(rk_evaluate(evaluators[i], game_list(games), POSITIONS, results, &message));
  }
  for (int layer = 0; layer < LAYERS; layer++) {
    const float *const wanted = rk_evaluator_activations(evaluators[0], layer);
    const float *const found = rk_evaluator_activations(evaluators[1], layer);
    double gaps = 0, squares = 0;
    for (int i = 0; i < POSITIONS * 64 * net->input.outputs; i++) {
      gaps += pow(found[i] - wanted[i], 2);
      squares += pow(wanted[i], 2);
    }
    errors[layer] = sqrt(gaps / squares);
  }
  for (int i = 0; i < 2; i++) rk_evaluator_close(evaluators[i]);
  free_games(games);
}

// The input layer is in fp16. The blocks err by more than fp16 would, and by less than half of the
// deviation that the bound on rounding is built from.
static void assert_typical_errors(rk_net *net) {
  FOR_KERNEL_BACKENDS (backend) {
    double errors[LAYERS];
    measure(backend, net, errors);
    assert_true(errors[0] == 0);
    for (int layer = 1; layer < LAYERS; layer++)
      if (!(errors[layer] > 0x1p-10 && errors[layer] < sqrt(quantisation_variance(net)) / 2))
        fail_msg("%s: layer %d of %d channels errs by %g", rk_backend_name(backend), layer,
                 net->input.outputs, errors[layer]);
  }
  rk_net_free(net);
}

TEST(each_block_has_the_error_of_eight_bits) {
  for (size_t i = 0; i < LENGTH(shapes); i++) assert_typical_errors(make_net(shapes[i]));
}

static void scale_output(const Layer *layer, int output, float factor) {
  const int depth = layer->inputs * layer->taps;
  for (int i = 0; i < depth; i++) layer->weights[output * depth + i] *= factor;
  layer->biases[output] *= factor;
}

static void scale_input(const Layer *layer, int input, float factor) {
  for (int i = 0; i < layer->outputs * layer->inputs * layer->taps; i++)
    if (i / layer->taps % layer->inputs == input) layer->weights[i] *= factor;
}

// Trained networks have channels that are always 0, and trained transformers a few that are far
// larger than the rest or far from 0.
TEST(dead_and_outlying_channels_cost_no_accuracy) {
  rk_net *net = make_net(shapes[0]);
  const Residual *const block = &net->blocks[0];
  scale_output(&block->first, 0, 0);
  scale_output(&block->first, 1, 50);
  scale_input(&block->second, 1, 1 / 50.0F);
  for (int output = 0; output < shapes[0].channels; output++)
    scale_output(&net->blocks[1].first, output, 0);
  assert_typical_errors(net);

  net = make_net(shapes[2]);
  const Encoder *const e = &net->stack.encoders[0];
  scale_output(&e->value, 0, 0);
  scale_output(&e->value, 1, 50);
  scale_input(&e->output, 1, 1 / 50.0F);
  e->value.biases[2] += 30;
  for (int output = 0; output < e->output.outputs; output++)
    e->output.biases[output] -= 30 * e->output.weights[output * e->output.inputs + 2];
  assert_typical_errors(net);
}

TEST(a_narrow_body_stays_in_fp16_and_says_so) {
  rk_net *const net =
      make_net((NetShape){2, 32, 8, 0, 1, POLICY_CONVOLUTION, ACTIVATION_RELU, true});
  double errors[LAYERS];
  measure(host, net, errors);
  assert_true(errors[LAYERS - 1] == 0);
  assert_int_equal(rk_net_int8_flops(net), 0);
  rk_net_free(net);
}

static void assert_overflows(rk_net *net) {
  rk_game *const game = parse(KIWIPETE, false);
  rk_evaluator *evaluator;
  rk_evaluation result;
  assert_ok(
      rk_evaluator_open(host, net, &(rk_eval_options){RK_PRECISION_INT8}, &evaluator, &message));
  assert_refused(rk_evaluate(evaluator, (const rk_game *[]){game}, 1, &result, &message),
                 RK_FAILURE, "overflows fp16");
  rk_evaluator_close(evaluator);
  rk_game_free(game);
  rk_net_free(net);
}

// The first bias overflows fp16 alone, and the second calibration's fp32 too.
TEST(an_overflow_is_reported) {
  for (int i = 0; i < 4; i++) {
    rk_net *const net = make_net(shapes[i / 2 * 2]);
    net->input.biases[0] = i % 2 ? 3e38F : 1e5F;
    assert_overflows(net);
  }
}

// Attention's output is quantised, and no byte stands for an infinity or a NaN.
TEST(an_overflow_in_attention_is_reported) {
  for (int i = 0; i < 3; i++) {
    rk_net *const net = make_net(shapes[2]);
    const Encoder *const e = &net->stack.encoders[i % 2];
    float *const numbers[] = {e->query.biases, e->value.biases + e->value.outputs - 1,
                              e->smolgen.second_norm.betas};
    *numbers[i] = 1e5F;
    assert_overflows(net);
  }
}

int int8_tests(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_block_has_the_error_of_eight_bits),
      cmocka_unit_test(dead_and_outlying_channels_cost_no_accuracy),
      cmocka_unit_test(a_narrow_body_stays_in_fp16_and_says_so),
      cmocka_unit_test(an_overflow_is_reported),
      cmocka_unit_test(an_overflow_in_attention_is_reported),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

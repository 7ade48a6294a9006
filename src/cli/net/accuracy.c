#include "src/cli/net/accuracy.h"

#include <math.h>
#include <stdio.h>

#include "src/cli/common/backends.h"
#include "src/cli/common/input.h"
#include "src/cli/common/json.h"
#include "src/cli/common/pipeline.h"
#include "src/cli/common/report.h"
#include "src/core/array.h"
#include "src/core/message.h"

// The first is the standard. A new precision needs only its line here.
static const struct {
  const char *name;
  rk_precision precision;
} precisions[] = {
    {"fp32", RK_PRECISION_FP32},
    {"fp16", RK_PRECISION_FP16},
    {"int8", RK_PRECISION_INT8},
};

enum { PRECISIONS = LENGTH(precisions), BATCH_SIZE = 2048 };
_Static_assert(+PRECISIONS <= +MAX_PRECISIONS, "Accuracy has room for each");

typedef struct {
  rk_evaluator *evaluators[PRECISIONS];
  Accuracy *accuracy;
} AccuracyRun;

// Of equal moves, the first. A backend lists the moves in the same order in every precision.
static size_t top_move(const rk_evaluation *e) {
  size_t top = 0;
  for (size_t i = 1; i < e->move_count; i++)
    if (e->policy[i].logit > e->policy[top].logit) top = i;
  return top;
}

// The logarithm of the softmax's denominator.
static double log_sum_exp(const rk_evaluation *e) {
  const double largest = e->policy[top_move(e)].logit;
  double sum = 0;
  for (size_t i = 0; i < e->move_count; i++) sum += exp(e->policy[i].logit - largest);
  return largest + log(sum);
}

// KL(standard || found), in nats. It is taken from the logits, in double precision, because the
// rounding of the probabilities is as large as the divergence of fp16.
static double policy_kl(const rk_evaluation *standard, const rk_evaluation *found) {
  const double standard_sum = log_sum_exp(standard), found_sum = log_sum_exp(found);
  double kl = 0;
  for (size_t i = 0; i < standard->move_count; i++) {
    const double log_p = standard->policy[i].logit - standard_sum;
    kl += exp(log_p) * (log_p - (found->policy[i].logit - found_sum));
  }
  return fmax(kl, 0);
}

static void add_errors(const rk_evaluation *standard, const rk_evaluation *found, Errors *errors) {
  const double q_error = fabs((double)found->q - standard->q);
  errors->q_error += q_error;
  errors->largest_q_error = fmax(errors->largest_q_error, q_error);
  if (standard->move_count == 0) return;
  errors->same_top_move += top_move(found) == top_move(standard);
  errors->policy_kl += policy_kl(standard, found);
}

// The results are an array of evaluations for each precision. There is one backend, so batches
// come one at a time, in their order.
static rk_status compute(void *context, Batch *batch, rk_message *message) {
  const AccuracyRun *const self = context;
  const size_t count = batch->game_count;
  if (!GROW(batch->results, batch->result_capacity, PRECISIONS * count * sizeof(rk_evaluation)))
    return out_of_memory(message);
  rk_evaluation *const standard = (rk_evaluation *)batch->results;
  for (size_t p = 0; p < PRECISIONS; p++) {
    rk_evaluation *const found = standard + p * count;
    const rk_status status = rk_evaluate(self->evaluators[p], batch->games, count, found, message);
    if (status != RK_OK) return status;
    for (size_t i = 0; i < count; i++)
      add_errors(&standard[i], &found[i], &self->accuracy->errors[p]);
  }
  self->accuracy->positions += count;
  for (size_t i = 0; i < count; i++) self->accuracy->playable += standard[i].move_count > 0;
  return RK_OK;
}

// A batch has no rows of its own.
static rk_status write_nothing(void *context, const Batch *batch, rk_message *message) {
  (void)context, (void)batch, (void)message;
  return RK_OK;
}

int measure_accuracy(const CommandLine *line, const AccuracyOptions *options, const rk_net *net,
                     Accuracy *accuracy) {
  *accuracy = (Accuracy){0};
  AccuracyRun self = {.accuracy = accuracy};
  rk_reader *reader = NULL;
  rk_backend *backend = NULL;
  rk_message message;
  rk_status status =
      open_input(options->path, &options->input, options->chess960, &reader, &message);
  if (status == RK_OK) status = open_backend(&options->backend, &backend, &message);
  if (status == RK_OK) accuracy->backend = rk_backend_name(backend);
  for (size_t p = 0; status == RK_OK && p < PRECISIONS; p++)
    status = rk_evaluator_open(backend, net,
                               &(rk_eval_options){precisions[p].precision, options->history},
                               &self.evaluators[p], &message);
  const Stages stages = {BATCH_SIZE, compute, NULL, write_nothing, &self};
  int result = status == RK_OK ? run_pipeline(line, options->backend.threads, reader, &stages)
                               : finish(status, &message);
  if (result == EXIT_RESOURCE) accuracy->positions = 0;
  if (result == 0 && accuracy->positions == 0) {
    note("%s: no positions to measure the accuracy on", rk_input_name(options->path));
    result = EXIT_BAD_INPUT;
  }
  for (size_t p = 0; p < PRECISIONS; p++) rk_evaluator_close(self.evaluators[p]);
  rk_backend_close(backend);
  rk_reader_close(reader);
  return result;
}

void print_accuracy(const Accuracy *accuracy) {
  const double playable = (double)accuracy->playable;
  printf("\nAgainst %s on %s, over %zu position%s:\n", precisions[0].name, accuracy->backend,
         accuracy->positions, accuracy->positions == 1 ? "" : "s");
  printf("precision  same top move  mean policy KL  mean q error  largest q error\n");
  for (size_t p = 0; p < PRECISIONS; p++) {
    const Errors e = accuracy->errors[p];
    printf("%-9s  ", precisions[p].name);
    if (playable > 0) // rounded down, so that 100% means all
      printf("%12.2f%%  %14.3g", floor(1e4 * (double)e.same_top_move / playable) / 100,
             e.policy_kl / playable);
    else
      printf("%13s  %14s", "-", "-");
    printf("  %12.3g  %15.3g\n", e.q_error / (double)accuracy->positions, e.largest_q_error);
  }
}

static json_t *mean_json(double sum, size_t count) {
  return count > 0 ? json_real(sum / (double)count) : json_null();
}

void append_accuracy(json_t **object, const Accuracy *accuracy) {
  json_t *rows = json_array();
  for (size_t p = 0; p < PRECISIONS; p++) {
    const Errors e = accuracy->errors[p];
    append_json(&rows, NULL,
                json_pack("{ss so so so sf}", "precision", precisions[p].name, "same_top_move",
                          mean_json((double)e.same_top_move, accuracy->playable), "mean_policy_kl",
                          mean_json(e.policy_kl, accuracy->playable), "mean_q_error",
                          mean_json(e.q_error, accuracy->positions), "largest_q_error",
                          e.largest_q_error));
  }
  append_json(object, "backend", json_string(accuracy->backend));
  append_json(object, "positions", json_integer((json_int_t)accuracy->positions));
  append_json(object, "accuracy", rows);
}

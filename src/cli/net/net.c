// rookery net
#include <inttypes.h>
#include <stdio.h>

#include "src/cli/common/backend_options.h"
#include "src/cli/common/command.h"
#include "src/cli/common/format_options.h"
#include "src/cli/common/input.h"
#include "src/cli/common/network.h"
#include "src/cli/common/report.h"
#include "src/cli/common/results.h"
#include "src/cli/common/run_files.h"
#include "src/cli/net/accuracy.h"
#include "src/core/array.h"

typedef struct {
  FormatOptions format;
  NetOptions net;
  AccuracyOptions accuracy;
} NetCommandOptions;

enum { ACCURACY = FIRST_KEY };

static const struct argp_option table[] = {
    {"accuracy", ACCURACY, "POSITIONS", 0,
     "Compare each precision with fp32 on the positions in this file; - for stdin", 1},
    {0},
};

static error_t take_option(int key, char *text, struct argp_state *state) {
  if (key != ACCURACY) return ARGP_ERR_UNKNOWN;
  ((AccuracyOptions *)state->input)->path = text;
  return 0;
}

static rk_status list_positions(const void *options, rk_message *message) {
  return list_input_or_stdin(((const AccuracyOptions *)options)->path, "--accuracy", message);
}

static void print_facts(const rk_net_facts *f) {
  printf("body:          %s\nlayers:        %d\nchannels:      %d\n", f->body, f->layers,
         f->channels);
  if (f->heads > 0) printf("heads:         %d\n", f->heads);
  printf("activation:    %s\ninput format:  %d\npolicy:        %s\nvalue:         %s\n",
         f->activation, f->input_format, f->policy, f->value);
  printf("moves left:    %s\nparameters:    %" PRIu64 "\nFLOPs:         %" PRIu64 " a position\n",
         f->moves_left ? "yes" : "no", f->parameters, f->flops);
}

static void print_int8_layers(const rk_net_facts *f, uint64_t int8_flops) {
  if (int8_flops == 0)
    printf("in int8:       no layer; that precision is fp16 for this network\n");
  else
    printf("in int8:       %s, %.0f%% of the FLOPs\n",
           f->heads > 0 ? "the encoders' query, key, value, output and feed-forward layers"
                        : "the residual blocks' convolutions",
           100 * (double)int8_flops / (double)f->flops);
}

static json_t *facts_json(const rk_net_facts *f, uint64_t int8_flops) {
  return json_pack("{ss si si si ss si ss ss sb sI sI sI}", "body", f->body, "layers", f->layers,
                   "channels", f->channels, "heads", f->heads, "activation", f->activation,
                   "input_format", f->input_format, "policy", f->policy, "value", f->value,
                   "moves_left", f->moves_left, "parameters", (json_int_t)f->parameters, "flops",
                   (json_int_t)f->flops, "int8_flops", (json_int_t)int8_flops);
}

// `accuracy` may be NULL.
static void print_net(const rk_net *net, const Accuracy *accuracy, bool json) {
  const rk_net_facts facts = rk_net_describe(net);
  if (json) {
    json_t *object = facts_json(&facts, rk_net_int8_flops(net));
    if (accuracy) append_accuracy(&object, accuracy);
    print_json(object);
  } else {
    print_facts(&facts);
    print_int8_layers(&facts, rk_net_int8_flops(net));
    if (accuracy) print_accuracy(accuracy);
  }
}

static int net_main(CommandLine *line) {
  static const struct argp parser = {table, take_option};
  NetCommandOptions options = {0};
  const OptionGroup groups[] = {
      backend_group(&options.accuracy.backend),
      format_group(&options.format),
      head_group(&options.net),
      {&parser, &options.accuracy, list_positions},
      history_group(&options.accuracy.history),
      input_group(&options.accuracy.input),
  };
  read_command_line(line, groups, LENGTH(groups));
  options.net.path = line->file;
  options.accuracy.chess960 = options.format.chess960;

  rk_net *net;
  rk_message message;
  const rk_status status = load_net(&options.net, &net, &message);
  if (status != RK_OK) return finish(status, &message);
  int result = 0;
  if (options.accuracy.path) {
    Accuracy accuracy;
    result = measure_accuracy(line, &options.accuracy, net, &accuracy);
    if (accuracy.positions > 0) print_net(net, &accuracy, options.format.json);
  } else {
    print_net(net, NULL, options.format.json);
  }
  rk_net_free(net);
  return result;
}

const Command net_command = {"net", "Describe the Lc0 network in FILE, or the built-in one",
                             OPTIONAL_FILE, net_main};

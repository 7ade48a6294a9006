#include "src/cli/common/network.h"

#include "src/cli/common/option_values.h"
#include "src/cli/common/run_files.h"

enum { NET = FIRST_KEY, POLICY_HEAD, VALUE_HEAD, PRECISION, HISTORY };

static const struct argp_option file_table[] = {
    {"net", NET, "FILE", 0, "An Lc0 weights file, in place of the default", 1},
    {0},
};

static const struct argp_option head_table[] = {
    {"policy-head", POLICY_HEAD, "NAME", 0, "vanilla, optimistic, soft, opponent", 1},
    {"value-head", VALUE_HEAD, "NAME", 0, "winner, q, st", 1},
    {0},
};

static const struct argp_option precision_table[] = {
    {"precision", PRECISION, "NAME", 0, "fp32, fp16 (default on a GPU) or int8", 1},
    {0},
};

static const struct argp_option history_table[] = {
    {"history", HISTORY, "NAME", 0, "Fill: fen_only (default), no or always", 1},
    {0},
};

static error_t take_net_option(int key, char *text, struct argp_state *state) {
  NetOptions *const o = state->input;
  switch (key) {
  case NET: o->path = text; break;
  case POLICY_HEAD: o->policy_head = text; break;
  case VALUE_HEAD: o->value_head = text; break;
  default: return ARGP_ERR_UNKNOWN;
  }
  return 0;
}

static error_t take_inference_option(int key, char *text, struct argp_state *state) {
  switch (key) {
  case PRECISION:
    *(rk_precision *)state->input =
        RK_PRECISION_FP32 + read_choice(state, "--precision", text, "fp32|fp16|int8");
    break;
  case HISTORY:
    *(rk_history *)state->input = read_choice(state, "--history", text, "fen_only|no|always");
    break;
  default: return ARGP_ERR_UNKNOWN;
  }
  return 0;
}

static rk_status list_net(const void *options, rk_message *message) {
  return list_input(((const NetOptions *)options)->path, "--net", message);
}

OptionGroup net_file_group(NetOptions *options) {
  static const struct argp parser = {file_table, take_net_option};
  return (OptionGroup){&parser, options, list_net};
}

OptionGroup head_group(NetOptions *options) {
  static const struct argp parser = {head_table, take_net_option};
  return (OptionGroup){&parser, options};
}

OptionGroup precision_group(rk_precision *precision) {
  static const struct argp parser = {precision_table, take_inference_option};
  return (OptionGroup){&parser, precision};
}

OptionGroup history_group(rk_history *history) {
  static const struct argp parser = {history_table, take_inference_option};
  return (OptionGroup){&parser, history};
}

rk_status load_net(const NetOptions *options, rk_net **net, rk_message *message) {
  return rk_net_load_heads(options->path, options->policy_head, options->value_head, net, message);
}

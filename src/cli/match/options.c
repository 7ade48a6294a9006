#include "src/cli/match/options.h"

#include "src/cli/common/input.h"
#include "src/cli/common/memory_options.h"
#include "src/cli/common/run_files.h"
#include "src/cli/common/search_options.h"
#include "src/core/array.h"

enum { MAX_GAMES = 1000000 };

enum { GAMES = FIRST_KEY, SEED, MAX_PLIES, RANDOM_PLIES, STEPS };

static const struct argp_option table[] = {
    {"games", GAMES, "N", 0, "Games to play, an even number (default 100)", 1},
    {"seed", SEED, "N", 0, "Of the random openings (default 1)", 1},
    {"max-plies", MAX_PLIES, "N", 0, "Then a game counts as drawn (default 450)", 1},
    {"steps", STEPS, "N", 0, "Stop after N minibatches; --nodes only sizes the trees", 1},
    {"random-plies", RANDOM_PLIES, "N", 0, "Without --openings: from the policy (default 8)", 3},
    {0},
};

static error_t take_option(int key, char *text, struct argp_state *state) {
  MatchOptions *const o = state->input;
  switch (key) {
  case GAMES: {
    const uint64_t games = (uint64_t)read_number(state, "--games", text, 2, MAX_GAMES);
    if (games % 2 != 0) argp_error(state, "--games must be even: each opening is played twice");
    o->pairs = games / 2;
    break;
  }
  case SEED: o->seed = (uint64_t)read_number(state, "--seed", text, 0, UINT64_MAX); break;
  case MAX_PLIES:
    o->max_plies = (int)read_number(state, "--max-plies", text, 1, RK_MAX_GAME_PLIES);
    break;
  case RANDOM_PLIES:
    o->random_plies = (int)read_number(state, "--random-plies", text, 1, 100);
    break;
  case STEPS:
    o->players[0].steps = (uint32_t)read_number(state, "--steps", text, 1, RK_MAX_NODES);
    break;
  case ARGP_KEY_SUCCESS:
    if (o->openings.path && o->random_plies > 0)
      argp_error(state, "--random-plies is for a match without --openings");
    if (o->random_plies == 0) o->random_plies = 8;
    break;
  default: return ARGP_ERR_UNKNOWN;
  }
  return 0;
}

enum {
  VERSUS_NET = FIRST_KEY,
  VERSUS_PRECISION,
  VERSUS_NODES,
  VERSUS_STEPS,
  VERSUS_LEAVES,
  VERSUS_EXPLORATION,
  VERSUS_TEMPERATURE,
  VERSUS_SETTINGS,
};

static const struct argp_option versus_table[] = {
    {"versus-net", VERSUS_NET, "FILE", 0, "The second player's --net", 2},
    {"versus-precision", VERSUS_PRECISION, "NAME", 0, "Its --precision", 2},
    {"versus-nodes", VERSUS_NODES, "N", 0, "Its --nodes", 2},
    {"versus-steps", VERSUS_STEPS, "N", 0, "Its --steps", 2},
    {"versus-leaves", VERSUS_LEAVES, "N", 0, "Its --leaves", 2},
    {"versus-exploration", VERSUS_EXPLORATION, "C", 0, "Its --exploration", 2},
    {"versus-policy-temperature", VERSUS_TEMPERATURE, "T", 0, "Its --policy-temperature", 2},
    {"versus-settings", VERSUS_SETTINGS, "LIST", 0, "Its --settings", 2},
    {0},
};

static error_t take_versus_option(int key, char *text, struct argp_state *state) {
  PlayerOptions *const o = state->input;
  rk_search_options *const s = &o->search;
  switch (key) {
  case VERSUS_NET: o->net.path = text; break;
  case VERSUS_PRECISION:
    s->precision =
        RK_PRECISION_FP32 + read_choice(state, "--versus-precision", text, "fp32|fp16|int8");
    break;
  case VERSUS_NODES:
    s->nodes = (uint32_t)read_number(state, "--versus-nodes", text, 1, RK_MAX_NODES);
    break;
  case VERSUS_STEPS:
    o->steps = (uint32_t)read_number(state, "--versus-steps", text, 1, RK_MAX_NODES);
    break;
  case VERSUS_LEAVES:
    s->leaves = (int)read_number(state, "--versus-leaves", text, 1, RK_MAX_LEAVES);
    break;
  case VERSUS_EXPLORATION:
    s->exploration = read_between(state, "--versus-exploration", text, 0.01, 100);
    break;
  case VERSUS_TEMPERATURE:
    s->policy_temperature = read_between(state, "--versus-policy-temperature", text, 0.1, 10);
    break;
  case VERSUS_SETTINGS:
    if (o->settings) argp_error(state, "give --versus-settings once, with commas between them");
    o->settings = checked_settings(state, "--versus-settings", text);
    break;
  default: return ARGP_ERR_UNKNOWN;
  }
  return 0;
}

static rk_status list_versus_net(const void *options, rk_message *message) {
  return list_input(((const PlayerOptions *)options)->net.path, "--versus-net", message);
}

static PlayerOptions second_player(PlayerOptions first, PlayerOptions given) {
  PlayerOptions second = first;
  if (given.net.path) second.net.path = given.net.path;
  if (given.search.precision) second.search.precision = given.search.precision;
  if (given.search.nodes) second.search.nodes = given.search.nodes;
  if (given.search.leaves) second.search.leaves = given.search.leaves;
  if (given.search.exploration > 0) second.search.exploration = given.search.exploration;
  if (given.search.policy_temperature > 0)
    second.search.policy_temperature = given.search.policy_temperature;
  if (given.settings) second.settings = given.settings;
  if (given.steps) second.steps = given.steps;
  return second;
}

MatchOptions read_match_options(CommandLine *line) {
  static const struct argp parser = {table, take_option};
  static const struct argp versus_parser = {versus_table, take_versus_option};
  MatchOptions options = {.pairs = 50, .seed = 1, .max_plies = 450};
  PlayerOptions *const first = &options.players[0], versus = {0};
  const OptionGroup groups[] = {
      backend_group(&options.backend),
      format_group(&options.format),
      memory_group(&first->search.memory),
      input_group(&options.openings.input),
      opening_group(&options.openings),
      net_file_group(&first->net),
      precision_group(&first->search.precision),
      history_group(&first->search.history),
      {&parser, &options},
      search_group(&first->search),
      settings_group(&first->settings),
      {&versus_parser, &versus, list_versus_net},
  };
  read_command_line(line, groups, LENGTH(groups));
  options.players[1] = second_player(*first, versus);
  return options;
}

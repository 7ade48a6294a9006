#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "src/cli/report.h"
#include "src/cli/values.h"

enum {
  NODES = 256,
  PARALLEL,
  LEAVES,
  EXPLORATION,
  POLICY_TEMPERATURE,
  MULTIPV,
  SAN,
  GAMES,
  FIRST,
  SEED,
  TEMPERATURE,
  TEMPERATURE_PLIES,
  NOISE,
  NOISE_ALPHA,
  MAX_PLIES,
  OPENINGS,
  OPENING_PLIES,
  OUT,
  TRAINING,
  OVERWRITE,
  UNORDERED,
  EVENT,
};

static const struct argp_option search_table[] = {
    {"nodes", NODES, "N", 0, "Nodes for each position (default 800)", 1},
    {"parallel", PARALLEL, "N", 0, "Trees at once on each device (default: enough to fill it)", 1},
    {"leaves", LEAVES, "N", 0, "Most leaves a tree in a step; 1 keeps the trees independent", 1},
    {"exploration", EXPLORATION, "C", 0, "PUCT's constant (default 1.75)", 1},
    {"policy-temperature", POLICY_TEMPERATURE, "T", 0, "Of the priors (default 1.36)", 1},
    {0},
};

static const struct argp_option analyse_table[] = {
    {"multipv", MULTIPV, "K", 0, "Also the K best moves with their lines, or all", 4},
    {"san", SAN, NULL, 0, "Also each line in algebraic notation", 4},
    {0},
};

static const struct argp_option selfplay_table[] = {
    {"games", GAMES, "N", 0, "Games to play (default 1)", 1},
    {"first", FIRST, "N", 0, "The first game's number (default 1)", 1},
    {"seed", SEED, "N", 0, "Of the noise, the moves and Chess960's starts (default 1)", 1},
    {"temperature", TEMPERATURE, "T", 0, "Of the choice of moves; 0 plays the best (default 1)", 1},
    {"temperature-plies", TEMPERATURE_PLIES, "N", 0, "Then play the best (default 30)", 1},
    {"noise", NOISE, "SHARE", 0, "Of the root's priors, from 0 to 1 (default 0.25)", 1},
    {"noise-alpha", NOISE_ALPHA, "A", 0, "Of the Dirichlet noise (default 0.3)", 1},
    {"max-plies", MAX_PLIES, "N", 0, "Then stop a game, unfinished (default 450)", 1},
    {"openings", OPENINGS, "FILE", 0, "Positions or games to continue, in turn", 3},
    {"opening-plies", OPENING_PLIES, "N", 0, "PGN: only the first N plies of each game", 3},
    {"out", OUT, "FILE", 0, "The file for the PGN (default: stdout)", 4},
    {"training", TRAINING, "DIR", 0, "Also write training rows there, as .npy", 4},
    {"overwrite", OVERWRITE, NULL, 0, "Replace what --out and --training already hold", 4},
    {"unordered", UNORDERED, NULL, 0, "Write each game as it ends, not in order", 4},
    {"event", EVENT, "TEXT", 0, "The Event tag", 4},
    {0},
};

static float read_between(const struct argp_state *state, const char *name, const char *text,
                          double least, double most) {
  char *rest;
  const double value = strtod(text, &rest);
  if (rest == text || *rest || !(value >= least && value <= most))
    argp_error(state, "%s: '%s' is not a number from %g to %g", name, text, least, most);
  return (float)value;
}

static int read_plies(const struct argp_state *state, const char *name, const char *text,
                      int least) {
  return (int)read_number(state, name, text, least, RK_MAX_GAME_PLIES);
}

static error_t take_search_option(int key, char *text, struct argp_state *state) {
  Options *const o = state->input;
  rk_search_options *const s = &o->play.self.search;
  switch (key) {
  case ARGP_KEY_INIT: s->nodes = 800; break;
  case NODES: s->nodes = (uint32_t)read_number(state, "--nodes", text, 1, RK_MAX_NODES); break;
  case PARALLEL: s->trees = (size_t)read_number(state, "--parallel", text, 1, RK_MAX_TREES); break;
  case LEAVES: s->leaves = (int)read_number(state, "--leaves", text, 1, RK_MAX_LEAVES); break;
  case EXPLORATION: s->exploration = read_between(state, "--exploration", text, 0.01, 100); break;
  case POLICY_TEMPERATURE:
    s->policy_temperature = read_between(state, "--policy-temperature", text, 0.1, 10);
    break;
  case ARGP_KEY_SUCCESS:
    s->precision = o->eval.precision;
    s->history = o->eval.history;
    s->memory = o->perft.memory;
    break;
  default: return ARGP_ERR_UNKNOWN;
  }
  return 0;
}

static error_t take_analyse_option(int key, char *text, struct argp_state *state) {
  Options *const o = state->input;
  switch (key) {
  case ARGP_KEY_INIT: state->child_inputs[0] = o; break;
  case MULTIPV:
    o->play.multipv = strcasecmp(text, "all") == 0
                          ? RK_MAX_MOVES
                          : (int)read_number(state, "--multipv", text, 1, RK_MAX_MOVES);
    break;
  case SAN: o->play.san = true; break;
  default: return ARGP_ERR_UNKNOWN;
  }
  return 0;
}

static void check_selfplay(const struct argp_state *state, const Options *o) {
  const rk_input_options *const in = &o->input;
  if (!o->play.openings &&
      (in->format || in->skip || in->limit || in->tag_count || in->fen_column || in->moves_column ||
       in->id_column || in->play_some || o->play.opening_plies != SIZE_MAX))
    argp_error(state, "an option that says how to read the openings needs --openings FILE");
  if ((o->play.out && !*o->play.out) || (o->play.training && !*o->play.training))
    argp_error(state, "the path of --out or --training is empty");
  if (o->play.out && fnmatch("*.@(gz|zst)", o->play.out, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
    argp_error(state, "--out writes plain text: name a .pgn file, and compress it afterwards");
  rk_message message;
  for (size_t i = 0; i < in->tag_count; i++)
    if (rk_pgn_check_tag(in->tags[i], &message) != RK_OK)
      argp_error(state, "--tags: %s", message.text);
}

static error_t take_selfplay_option(int key, char *text, struct argp_state *state) {
  const uint64_t most_games = 1000000000000000;
  Options *const o = state->input;
  PlayChoices *const p = &o->play;
  rk_selfplay_options *const s = &p->self;
  switch (key) {
  case ARGP_KEY_INIT:
    state->child_inputs[0] = o;
    *s = (rk_selfplay_options){.games = 1,
                               .seed = 1,
                               .temperature = 1,
                               .temperature_plies = 30,
                               .noise = 0.25F,
                               .noise_alpha = 0.3F,
                               .max_plies = 450};
    p->opening_plies = SIZE_MAX;
    break;
  case GAMES: s->games = (uint64_t)read_number(state, "--games", text, 1, most_games); break;
  case FIRST: s->skip = (uint64_t)read_number(state, "--first", text, 1, most_games) - 1; break;
  case SEED: s->seed = (uint64_t)read_number(state, "--seed", text, 0, UINT64_MAX); break;
  case TEMPERATURE: s->temperature = read_between(state, "--temperature", text, 0, 100); break;
  case TEMPERATURE_PLIES:
    s->temperature_plies = read_plies(state, "--temperature-plies", text, 0);
    break;
  case NOISE: s->noise = read_between(state, "--noise", text, 0, 1); break;
  case NOISE_ALPHA: s->noise_alpha = read_between(state, "--noise-alpha", text, 0.01, 100); break;
  case MAX_PLIES: s->max_plies = read_plies(state, "--max-plies", text, 1); break;
  case OPENINGS: p->openings = text; break;
  case OPENING_PLIES: p->opening_plies = read_plies(state, "--opening-plies", text, 0); break;
  case OUT: p->out = strcmp(text, "-") == 0 ? NULL : text; break;
  case TRAINING: p->training = text; break;
  case OVERWRITE: p->overwrite = true; break;
  case UNORDERED: s->unordered = true; break;
  case EVENT: p->event = text; break;
  case ARGP_KEY_SUCCESS:
    s->chess960 = o->chess960;
    check_selfplay(state, o);
    break;
  default: return ARGP_ERR_UNKNOWN;
  }
  return 0;
}

static const struct argp search_options = {search_table, take_search_option};
static const struct argp_child children[] = {{&search_options}, {0}};

const struct argp analyse_options = {analyse_table, take_analyse_option, .children = children};
const struct argp selfplay_options = {selfplay_table, take_selfplay_option, .children = children};

void note_full_trees(uint64_t count) {
  if (count > 0)
    note("warning: full trees stopped %" PRIu64
         " of the searches short of --nodes: raise --memory, "
         "or lower --parallel",
         count);
}

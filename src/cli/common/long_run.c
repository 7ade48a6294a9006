#include "src/cli/common/long_run.h"

#include <stdlib.h>
#include <string.h>

#include "src/cli/common/json.h"
#include "src/cli/common/option_values.h"
#include "src/cli/common/report.h"
#include "src/cli/common/run_files.h"

enum { CHECKPOINT = FIRST_KEY, VERIFY, UNITS };

static const struct argp_option table[] = {
    {"checkpoint", CHECKPOINT, "FILE", 0, "Keep finished units; resume", 3},
    {"verify", VERIFY, "FRACTION", 0, "Recount this share of the units", 3},
    {"units", UNITS, "N", 0, "Split the count into at most N units", 3},
    {0},
};

static double read_fraction(const struct argp_state *state, const char *text) {
  char *rest;
  double value = strtod(text, &rest);
  const bool percent = rest > text && strcmp(rest, "%") == 0;
  if (percent) value /= 100;
  if (rest == text || (*rest && !percent) || !(value >= 0 && value <= 1))
    argp_error(state, "--verify: '%s' is not a share from 0 to 1, such as 0.05 or 5%%", text);
  return value;
}

static error_t take_option(int key, char *text, struct argp_state *state) {
  LongRunOptions *const o = state->input;
  switch (key) {
  case CHECKPOINT: o->checkpoint = text; break;
  case VERIFY: o->verify = read_fraction(state, text); break;
  case UNITS: o->units = (size_t)read_number(state, "--units", text, 1, RK_MAX_UNITS); break;
  default: return ARGP_ERR_UNKNOWN;
  }
  return 0;
}

OptionGroup long_run_group(LongRunOptions *options) {
  static const struct argp parser = {table, take_option};
  return (OptionGroup){&parser, options};
}

rk_status open_long_run(const LongRunOptions *options, RunOpener *open, rk_run_options wanted,
                        rk_backend *backend, LongRun *self, rk_message *message) {
  wanted.perft = start_perft_progress(wanted.perft, &self->progress);
  wanted.checkpoint = options->checkpoint;
  wanted.verify = options->verify;
  wanted.units = options->units;
  rk_status status = options->checkpoint ? reserve_checkpoint(options->checkpoint, message) : RK_OK;
  if (status == RK_OK) status = open(backend, self->game, &wanted, &self->run, message);
  if (status != RK_OK) return status;
  const rk_run_facts facts = rk_run_describe(self->run);
  self->resumed = facts.counted;
  if (options->checkpoint)
    note("%s: %zu of %zu units are counted", options->checkpoint, facts.counted, facts.units);
  return RK_OK;
}

void close_long_run(LongRun *self) {
  rk_run_close(self->run);
  rk_game_free(self->game);
}

void append_units(const LongRunOptions *options, const LongRun *self, json_t **object) {
  const rk_run_facts facts = rk_run_describe(self->run);
  if (options->checkpoint || options->verify > 0 || facts.units > 1)
    append_json(object, "units",
                json_pack("{si si si}", "total", (int)facts.units, "resumed", (int)self->resumed,
                          "verified", (int)facts.verified));
}

void note_verified_units(const LongRunOptions *options, const LongRun *self) {
  const rk_run_facts facts = rk_run_describe(self->run);
  if (options->verify > 0) note("%zu of %zu units are verified", facts.verified, facts.units);
}

#include "src/cli/diff/findings.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/cli/common/flag_names.h"
#include "src/cli/common/json.h"
#include "src/cli/common/text.h"

static void add_word(FILE *line, const char *word) {
  bool safe = *word;
  for (const char *at = word; *at; at++)
    safe &= isalnum((unsigned char)*at) || strchr("+,-./:=_", *at);
  fputs(safe ? " " : " '", line);
  for (; *word; word++) *word == '\'' ? fputs("'\\''", line) : fputc(*word, line);
  if (!safe) fputc('\'', line);
}

static void add_option(FILE *line, const char *name, const char *value) {
  if (!value) return;
  add_word(line, name);
  add_word(line, value);
}

static void add_number(FILE *line, const char *name, uint64_t number, bool given) {
  if (given) fprintf(line, " %s %" PRIu64, name, number);
}

static void add_input(FILE *line, const DiffOptions *options) {
  const rk_input_options *const input = &options->input;
  if (options->line->file) add_word(line, options->line->file);
  if (input->format >= RK_INPUT_PGN)
    add_word(line, input->format == RK_INPUT_PGN ? "--pgn" : "--csv");
  add_option(line, "--fen-column", input->fen_column);
  add_option(line, "--moves-column", input->moves_column);
  add_number(line, "--play", input->play, input->play_some);
  add_number(line, "--skip", input->skip, input->skip);
  add_number(line, "--limit", input->limit, input->limit);
  add_option(line, "--fen", options->position.fen);
  add_option(line, "--moves", options->position.moves);
}

static void add_implementations(FILE *line, const DiffOptions *options, const Job *job) {
  const Pair pair = job->task.pair;
  const char *const first = implementation_name(options, pair.first);
  if (pair.first == IMPL_ENGINE) {
    add_option(line, options->script ? "--script" : "--engine", options->engine);
    add_option(line, "--perft-command", options->perft_command);
    if (pair.second != IMPL_HOST)
      add_option(line, "--backend", implementation_name(options, pair.second));
  } else if (pair.second != IMPL_RECORD) {
    fprintf(line, " --pair %s,%s", first, implementation_name(options, pair.second));
  } else if (job->outcome.replay != RK_REPLAY_SEED) {
    fprintf(line, " --pair %s,ref", first);
  } else {
    add_option(line, "--backend", first);
    add_option(line, "--against", options->against);
  }
  add_number(line, "--device", options->backend.device, options->backend.devices.count);
  add_number(line, "--threads", options->backend.threads, options->backend.threads);
  if (options->timeout != DEFAULT_TIMEOUT) fprintf(line, " --timeout %g", options->timeout);
  if (options->format.chess960) add_word(line, "--chess960");
}

static void add_positions(FILE *line, const DiffOptions *options, const Job *job) {
  const rk_case_result *const outcome = &job->outcome;
  if (outcome->replay != RK_REPLAY_SEED) {
    add_number(line, "--seed", outcome->seed, rk_case_describe(job->task.test).network);
    add_option(line, "--fen",
               outcome->replay == RK_REPLAY_SMALLEST ? outcome->smallest.text
                                                     : outcome->position.text);
  } else if (options->suite) {
    add_option(line, "--suite", options->suite);
    add_option(line, "--max-nodes",
               options->max_nodes ? count_text(count_of(options->max_nodes)).text : NULL);
  } else if (job->task.games) {
    add_number(line, "--seed", options->seed, true);
    add_number(line, "--positions", options->positions, options->positions);
    add_input(line, options);
  } else if (!job->task.recorded) {
    add_number(line, "--seed", outcome->seed, true);
    add_number(line, "--positions", outcome->positions, true);
    add_option(line, "--kinds", options->kind_names);
  }
}

static json_t *command_for(const DiffOptions *options, const Job *job) {
  const rk_case test = rk_case_describe(job->task.test);
  char *text = NULL;
  size_t length;
  FILE *const line = open_memstream(&text, &length);
  if (!line) return NULL;
  const int depth = job->outcome.replay == RK_REPLAY_SEED ? options->depth : job->depth;
  fputs("rookery diff", line);
  add_option(line, "--only", test.name);
  add_number(line, "--depth", depth, !test.name && depth > 0);
  add_implementations(line, options, job);
  add_option(line, "--net", test.takes_net ? options->net.path : NULL);
  add_positions(line, options, job);
  const bool written = !ferror(line);
  json_t *const command = fclose(line) == 0 && written && text ? json_text(text) : NULL;
  free(text);
  return command;
}

static const char *suspect_of(const DiffOptions *options, const Job *job) {
  const Pair pair = job->task.pair;
  const rk_finding finding = job->outcome.finding;
  if (options->suite && job->outcome.replay == RK_REPLAY_SEED) return "the file";
  if (pair.first == IMPL_ENGINE) return "the engine. With --backend ref, the reference decides";
  if (finding == RK_FOUND_RACE)
    return "a missing barrier or atomic, or a result that depends on the team";
  if (finding == RK_FOUND_OVERRUN)
    return "the edge of a block or tile, or the size of an allocation";
  if (finding != RK_FOUND_DIFFERENCE)
    return "what the process wrote to stderr, and that backend's kernels";
  const rk_case test = rk_case_describe(job->task.test);
  if (test.primitive && test.network) return "the persistent kernel, or the order of a sum";
  if (test.primitive) return "offload/platform/, the compiler or its runtime";
  if (pair.second == IMPL_RECORD) return "what differs between the two builds";
  if (pair.first != IMPL_DEVICE && pair.second != IMPL_DEVICE)
    return "the shared logic in offload/";
  if (pair.first == IMPL_HOST || pair.second == IMPL_HOST)
    return "the device's primitives, precision or copies, a race, the compiler or its runtime";
  return "the device if --pair host,ref agrees, and otherwise the shared logic in offload/";
}

static void add_text(json_t **row, const char *key, const char *text) {
  if (*text) append_json(row, key, json_text(text));
}

static json_t *case_name(const DiffOptions *options, size_t test) {
  if (test != own_case()) return json_string(rk_case_describe(test).name);
  return options->suite ? json_string("suite") : json_sprintf("perft-%d", options->depth);
}

json_t *job_row(const DiffOptions *options, const Job *job) {
  static const char *const results[] = {"ok", "different", "race", "overrun", "crash", "hang"};
  const rk_case test = rk_case_describe(job->task.test);
  const rk_case_result *const o = &job->outcome;
  json_t *row =
      json_pack("{so s[ss] ss sI sI sf sf sf so}", "case", case_name(options, job->task.test),
                "backends", implementation_name(options, job->task.pair.first),
                !test.primitive ? implementation_name(options, job->task.pair.second)
                : test.network  ? "itself"
                                : "loops",
                "result", !o->finding && job->status != RK_OK ? "error" : results[o->finding],
                "positions", (json_int_t)o->compared, "different",
                (json_int_t)(o->different ? o->different : o->finding != RK_FOUND_NOTHING),
                "largest_error", o->worst, "tolerance_used", o->used, "seconds", job->seconds,
                "seed", json_sprintf("%" PRIu64, options->seed));
  if (!test.primitive) {
    json_t *features = json_object();
    for (int i = 0; i < RK_FEATURE_COUNT; i++)
      append_json(&features, rk_feature_name(i), json_integer((json_int_t)o->features[i]));
    append_json(&row, "features", features);
  }
  if (!o->finding && job->status == RK_OK) return row;
  add_text(&row, "position", o->position.text);
  add_text(&row, "detail", with_flags(o->finding ? o->detail.text : job->message.text).text);
  add_text(&row, "smallest", o->smallest.text);
  add_text(&row, "diagnosis", with_flags(o->diagnosis.text).text);
  if (o->finding) add_text(&row, "suspect", suspect_of(options, job));
  append_json(&row, "reproduce", command_for(options, job));
  return row;
}

static long long whole_at(const json_t *row, const char *key) {
  return json_integer_value(json_object_get(row, key));
}

static void print_key(const json_t *row, const char *key, const char *label, FILE *out) {
  char *const text = plain_text(text_at(row, key));
  if (!text || *text) fprintf(out, "  %-10s %s\n", label, text ? text : "(out of memory)");
  free(text);
}

void print_finding(const json_t *row, FILE *out) {
  print_key(row, "position", "Position:", out);
  print_key(row, "detail", "Found:", out);
  const char *const smallest = text_at(row, "smallest");
  if (*smallest) {
    fputc('\n', out);
    print_squares(smallest, out);
  }
  print_key(row, "smallest", "Smallest:", out);
  print_key(row, "diagnosis", "Diagnosis:", out);
  print_key(row, "suspect", "Look at:", out);
  print_key(row, "reproduce", "Reproduce:", out);
}

void print_row(const json_t *row, FILE *out) {
  const double worst = json_real_value(json_object_get(row, "largest_error"));
  const double used = json_real_value(json_object_get(row, "tolerance_used"));
  fprintf(out, "%-6s against %-6s  %-23s %9lld %-9s  ", backend_at(row, 0), backend_at(row, 1),
          text_at(row, "case"), whole_at(row, "positions"),
          json_object_get(row, "features") ? "positions" : "numbers");
  if (has_result(row, "ok")) {
    fputs("ok", out);
    if (worst > 0)
      fprintf(out, ", largest error %.2g, %.2g%% of the tolerance used", worst, 100 * used);
    fputc('\n', out);
    return;
  }
  for (const char *at = text_at(row, "result"); *at; at++) fputc(toupper(*at), out);
  if (has_result(row, "different")) fprintf(out, " in %lld", whole_at(row, "different"));
  fputc('\n', out);
  print_finding(row, out);
  fputc('\n', out);
}

void print_summary(const json_t *rows, uint64_t seed, FILE *out) {
  const json_t *richest = NULL;
  size_t agreeing = 0;
  for (size_t i = 0; i < json_array_size(rows); i++) {
    const json_t *const row = json_array_get(rows, i);
    agreeing += has_result(row, "ok");
    if (json_object_get(row, "features") &&
        whole_at(row, "positions") > whole_at(richest, "positions"))
      richest = row;
  }
  if (richest) {
    fprintf(out, "\nAmong the %lld positions of %s:\n", whole_at(richest, "positions"),
            text_at(richest, "case"));
    for (int i = 0; i < RK_FEATURE_COUNT; i++)
      fprintf(out, "%11lld %-*s%s",
              whole_at(json_object_get(richest, "features"), rk_feature_name(i)),
              i % 3 == 2 ? 0 : 18, rk_feature_name(i), i % 3 == 2 ? "\n" : "");
  }
  fprintf(out, "\n%zu of %zu cases agree (seed %" PRIu64 ")\n", agreeing, json_array_size(rows),
          seed);
}

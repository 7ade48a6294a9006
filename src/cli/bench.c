// rookery bench
#include <stdlib.h>
#include <string.h>

#include "offload/backend.h"
#include "src/base/array.h"
#include "src/base/message.h"
#include "src/cli/bench_files.h"
#include "src/cli/values.h"
#include "src/io/whole_file.h"

enum { QUICK = 512, LIST, ONLY, SWEEP, CSV, TRACE };

static const struct argp_option table[] = {
    {"quick", QUICK, NULL, 0, "Smaller sizes and fewer runs", 1},
    {"list", LIST, NULL, 0, "List the workloads and probes, and run none", 1},
    {"only", ONLY, "A,B", 0, "Only these: names, first words or patterns", 1},
    {"sweep", SWEEP, NULL, 0, "Run the workloads over team counts and sizes instead", 1},
    {"csv", CSV, "FILE", 0, "Save the results", 1},
    {"trace", TRACE, "FILE", 0, "Save a timeline of kernels and copies, for Perfetto", 1},
    {0},
};

static error_t take_option(int key, char *text, struct argp_state *state) {
  Options *const o = state->input;
  switch (key) {
  case QUICK: o->bench.quick = true; break;
  case LIST: o->bench.list = true; break;
  case ONLY:
    if (o->bench.only) argp_error(state, "give --only once, with commas between the names");
    o->bench.only = text;
    break;
  case SWEEP: o->bench.sweep = true; break;
  case CSV: o->bench.csv = text; break;
  case TRACE: o->bench.trace = text; break;
  case ARGP_KEY_SUCCESS:
    if (o->backend.kind == RK_BACKEND_REF)
      argp_error(state, "the reference has no kernels to time: give --backend device or host");
    if (o->bench.sweep && (o->backend.teams || o->backend.team_size))
      argp_error(state, "--sweep chooses the --teams and --team-size");
    break;
  default: return ARGP_ERR_UNKNOWN;
  }
  return 0;
}

const struct argp bench_options = {table, take_option};

// A sweep has only the first.
static const Problem *const lists[] = {workloads, probes};

static size_t list_count(const BenchChoices *choices) { return choices->sweep ? 1 : LENGTH(lists); }

// A word is a whole name, or else a pattern.
static bool word_names(const char *word, const Problem *problem) {
  for (size_t i = 0; i < LENGTH(lists); i++)
    for (const Problem *named = lists[i]; named->name; named++)
      if (strcmp(word, named->name) == 0) return named == problem;
  return matches_name(word, problem->name);
}

static bool is_chosen(const BenchChoices *choices, const Problem *problem) {
  const char *words = choices->only;
  for (Item item; words && take_item(&words, &item);)
    if (word_names(item.text, problem)) return true;
  return !choices->only;
}

static rk_status check_choices(const BenchChoices *choices, rk_message *message) {
  const char *words = choices->only;
  if (words && !take_item(&(const char *){words}, &(Item){""}))
    return failure(message, RK_BAD_INPUT, "--only: give some names: see --list");
  for (Item item; words && take_item(&words, &item);) {
    bool known = false;
    for (size_t i = 0; i < list_count(choices); i++)
      for (const Problem *problem = lists[i]; problem->name; problem++)
        known |= word_names(item.text, problem);
    if (!known)
      return failure(message, RK_BAD_INPUT, "--only: no workload%s is called '%s': see --list",
                     choices->sweep ? "" : " or probe", excerpt(item.text, strlen(item.text)).text);
  }
  const rk_status status =
      choices->csv ? check_saving(choices->csv, &choices->trace, 1, message) : RK_OK;
  return status == RK_OK && choices->trace ? check_saving(choices->trace, NULL, 0, message)
                                           : status;
}

static void list_problems(const Options *options) {
  for (size_t i = 0; i < list_count(&options->bench); i++) {
    for (const Problem *p = lists[i]; p->name; p++) {
      if (!is_chosen(&options->bench, p)) continue;
      if (options->json)
        print_json(json_pack("{ss ss ss ss}", "problem", p->name, "kind", i ? "probe" : "workload",
                             "unit", p->unit, "about", p->about));
      else
        printf("%-18s %-12s %s\n", p->name, p->unit, p->about);
    }
  }
}

typedef struct {
  const Options *options;
  const Device *device;
  FILE *csv; // the rows so far
  size_t rows;
  int result;
} Report;

static void print_line(const Result *row, bool first) {
  if (first)
    printf("%-18s %6s %6s %4s %19s %10s %10s %10s %10s\n", "", "batch", "teams", "size", "rate",
           "ms", "kernels", "copies", "set-up");
  printf("%-18s %6.0d %6.0d %4.0d ", row->problem->name, row->batch, row->teams, row->team_size);
  if (row->status != RESULT_OK) {
    printf("%s%s\n",
           row->status == RESULT_WRONG    ? "WRONG: "
           : row->status == RESULT_FAILED ? "FAILED: "
                                          : "",
           row->detail.text);
    return;
  }
  double rate = row->work / row->seconds;
  const char *prefix = " kMGTP";
  for (; rate >= 1000 && prefix[1]; prefix++) rate /= 1000;
  printf("%5.4g %c %-11s %10.3f %10.3f %10.3f %10.3f\n", rate, *prefix, row->problem->unit,
         1e3 * row->seconds, 1e3 * row->kernel_seconds, 1e3 * row->transfer_seconds,
         1e3 * row->setup_seconds);
  if (!row->best) return;
  printf("  ^ the best: --teams %d", row->teams);
  if (row->team_size > 0) printf(" --team-size %d", row->team_size);
  putchar('\n');
}

static rk_status keep_row(Report *report, json_t *json, rk_message *message) {
  const rk_status status = report->csv ? RK_OK : make_temporary(&report->csv, message);
  if (status != RK_OK) return status;
  if (report->rows == 0) print_bench_header(json, report->csv);
  print_bench_row(json, report->csv);
  return RK_OK;
}

static rk_status on_row(void *context, const Result *measured, rk_message *message) {
  Report *const report = context;
  const Options *const options = report->options;
  Result row = *measured;
  if (row.kind != RESULT_SWEEP) {
    row.teams = options->backend.teams;
    row.team_size = options->backend.team_size;
  }
  if (row.status == RESULT_WRONG) report->result = worse(report->result, EXIT_DISAGREE);
  if (row.status == RESULT_FAILED) report->result = worse(report->result, EXIT_RESOURCE);
  json_t *const json = row_json(report->device, &row);
  if (!json) return out_of_memory(message);
  hold_signals(true);
  if (options->json)
    print_json(json_incref(json));
  else
    print_line(&row, report->rows == 0);
  rk_status status = write_text(stdout, "", 0, message);
  if (status == RK_OK && options->bench.csv) status = keep_row(report, json, message);
  hold_signals(false);
  json_decref(json);
  report->rows++;
  return status;
}

static rk_status run_problems(const Benchmark *benchmark, const BenchChoices *choices,
                              rk_message *message) {
  rk_status status = RK_OK;
  for (size_t i = 0; i < list_count(choices); i++)
    for (const Problem *problem = lists[i]; status == RK_OK && problem->name; problem++)
      if (is_chosen(choices, problem))
        status = choices->sweep ? sweep_problem(benchmark, problem, message)
                                : measure_problem(benchmark, problem,
                                                  i ? RESULT_PROBE : RESULT_WORKLOAD, message);
  return status;
}

int bench_command(const Options *options) {
  const BenchChoices *const choices = &options->bench;
  rk_message message;
  rk_backend *backend = NULL;
  rk_status status = check_choices(choices, &message);
  if (status == RK_OK && choices->list) list_problems(options);
  if (status == RK_OK && !choices->list) status = open_backend(options, &backend, &message);
  if (!backend) return finish(status, &message);

  Timeline trace = {0};
  Report report = {options, device_of(backend)};
  const Benchmark benchmark = {*report.device, choices->quick, choices->trace ? &trace : NULL,
                               on_row, &report};
  status = run_problems(&benchmark, choices, &message);
  int result = worse(report.result, finish(status, &message));
  hold_signals(true); // no draft is left behind
  if (report.csv && status == RK_OK)
    result = worse(result, finish(save_whole(report.csv, choices->csv, &message), &message));
  if (choices->trace && status == RK_OK)
    result = worse(result, finish(save_trace(&trace, choices->trace, &message), &message));
  hold_signals(false);
  if (report.csv) fclose(report.csv);
  free(trace.events);
  rk_backend_close(backend);
  return result;
}

#include "src/cli/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/cli/findings.h"
#include "src/cli/stream.h"
#include "src/cli/values.h"
#include "src/diff/recording.h"
#include "src/io/whole_file.h"

// A word is a whole name, or else a pattern for a name or for its first words.
static bool word_names(const char *word, const Case *test) {
  return find_case(word) ? find_case(word) == test : matches_name(word, test->name);
}

bool is_named(const Options *options, const Case *test) {
  const char *list = options->diff.only;
  for (Item item; list && take_item(&list, &item);)
    if (word_names(item.text, test)) return true;
  return !list;
}

rk_status check_only(const Options *options, rk_message *message) {
  const char *list = options->diff.only;
  for (Item item; list && take_item(&list, &item);) {
    bool known = false;
    for (size_t i = 0; i < case_count; i++) known |= word_names(item.text, &cases[i]);
    if (!known)
      return failure(message, RK_BAD_INPUT, "--only: no case is called '%s': see --list",
                     item.text);
  }
  return RK_OK;
}

bool will_run(const Plan *plan, const Case *test, Pair pair) {
  const char *const only = plan->options->diff.only;
  if (!is_named(plan->options, test)) return false;
  if (pair.second == PARTY_RECORD) return plan->starts[test - cases] >= 0;
  if (pair.first == PARTY_ENGINE && test->work != WORK_MOVES && test->work != WORK_PERFT)
    return false;
  if (test->check) return pair.first != PARTY_REF && (only || !plan->games);
  // A case with positions of its own would be far too slow on others.
  return !test->kinds || only || (!plan->games && pair.first != PARTY_ENGINE);
}

static void keep_game(Plan *plan, const rk_game *game) {
  GameLine line;
  fprintf(plan->games, "%s\n", write_game(game, true, &line));
  plan->positions++;
}

static rk_status keep_file(Plan *plan, rk_message *message) {
  RecordReader *reader;
  rk_status status = open_input(plan->options, &reader, message);
  for (Record record; status == RK_OK && !ferror(plan->games); clear_record(&record)) {
    status = next_record(reader, &record, message);
    if (record.line == 0) break;
    status = parse_position(records_options(reader), &record, message);
    note_record(reader, &record);
    plan->bad_records |= !record.game;
    if (record.game) keep_game(plan, record.game);
  }
  if (status == RK_OK && plan->positions == 0)
    status = failure(message, RK_BAD_INPUT, "%s has no positions", records_name(reader));
  close_records(reader);
  return status;
}

// The user's positions are read once, as they may come from a pipe, and kept for every case.
static rk_status keep_positions(Plan *plan, rk_message *message) {
  rk_game *game = NULL;
  rk_status status = make_temporary(&plan->games, message);
  if (status == RK_OK)
    status = plan->options->file_count ? keep_file(plan, message)
                                       : open_position(plan->options, &game, message);
  if (status == RK_OK && game) keep_game(plan, game);
  rk_game_free(game);
  return status == RK_OK && (fflush(plan->games) != 0 || ferror(plan->games))
             ? temporary_failed(message)
             : status;
}

static rk_status add_fact(Plan *plan, const char *key, const char *text, rk_message *message) {
  char *const plain = plain_text(text);
  if (plain) note("%s: %s", key, plain);
  append_json(&plan->facts, key, json_string(plain));
  free(plain);
  return plan->facts ? RK_OK : out_of_memory(message);
}

static rk_status load_record(Plan *plan, rk_message *message) {
  json_t *origin = NULL;
  plan->starts = calloc(case_count, sizeof *plan->starts);
  rk_status status =
      plan->starts ? make_temporary(&plan->recorded, message) : out_of_memory(message);
  if (status == RK_OK)
    status =
        load_recording(plan->options->diff.against, plan->recorded, plan->starts, &origin, message);
  rk_message line;
  set_message(&line, "%s (%s), built by %s for %s", text_at(origin, "backend"),
              text_at(origin, "hardware"), text_at(origin, "compiler"), text_at(origin, "targets"));
  if (status == RK_OK) status = add_fact(plan, "record", line.text, message);
  if (status == RK_OK) status = add_fact(plan, "record's flags", text_at(origin, "flags"), message);
  json_decref(origin);
  return status;
}

static rk_status begin_record(Plan *plan, rk_message *message) {
  const char *const backend = party_name(plan->options, plan->pairs[0].first);
  const rk_status status = make_temporary(&plan->record, message);
  if (status != RK_OK) return status;
  json_t *origin = describe_build();
  append_json(&origin, "backend", json_string(backend));
  append_json(&origin, "hardware", json_string(text_at(plan->facts, backend)));
  return start_recording(plan->record, origin, message);
}

// Only a child touches a device or starts an engine.
static rk_status meet(Plan *plan, Party party, rk_message *message) {
  const char *const name = party_name(plan->options, party);
  if (party == PARTY_RECORD || json_object_get(plan->facts, name)) return RK_OK;
  const rk_status status = run_job(&plan->runner, (Task){-1, {party}}, message);
  const Job *const job = plan->runner.job;
  if (status != RK_OK) return status;
  if (job->outcome.finding) return failure(message, RK_FAILURE, "%s", job->outcome.detail.text);
  if (job->status != RK_OK) return failure(message, job->status, "%s", job->message.text);
  return add_fact(plan, name, job->description, message);
}

// Only an automatic choice may go without the device, and only if there is none to open: one that
// crashes must not let the run pass.
static rk_status choose_backend(Plan *plan, Party *party, rk_message *message) {
  const rk_backend_options backend = plan->options->backend;
  *party = backend.kind == RK_BACKEND_AUTO ? PARTY_DEVICE : backend.kind - RK_BACKEND_DEVICE;
  const rk_status status = meet(plan, *party, message);
  if (status == RK_OK || backend.kind != RK_BACKEND_AUTO || backend.device != 0 ||
      plan->runner.job->status == RK_OK)
    return status;
  note("%s", message->text);
  *party = PARTY_HOST;
  return RK_OK;
}

static rk_status choose_pairs(Plan *plan, rk_message *message) {
  const DiffChoices *const diff = &plan->options->diff;
  const rk_backend_kind asked = plan->options->backend.kind;
  if (asked == RK_BACKEND_REF && !diff->engine && !diff->against)
    return failure(message, RK_BAD_INPUT,
                   "the reference is what the others are held against: "
                   "choose --backend device or host");
  Party ours = PARTY_HOST;
  const bool settled = diff->paired || (diff->engine && asked == RK_BACKEND_AUTO);
  rk_status status = settled ? RK_OK : choose_backend(plan, &ours, message);
  if (diff->paired)
    plan->pairs[plan->pair_count++] = diff->pair;
  else if (diff->engine)
    plan->pairs[plan->pair_count++] = (Pair){PARTY_ENGINE, ours};
  else if (diff->against)
    plan->pairs[plan->pair_count++] = (Pair){ours, PARTY_RECORD};
  else
    for (; ours < PARTY_REF; ours++) plan->pairs[plan->pair_count++] = (Pair){ours, ours + 1};

  for (size_t i = 0; status == RK_OK && i < 2 * plan->pair_count; i++)
    status = meet(plan, i % 2 ? plan->pairs[i / 2].second : plan->pairs[i / 2].first, message);
  return status;
}

static rk_status check_files(const Options *options, rk_message *message) {
  rk_net *net = NULL;
  rk_status status = options->net ? rk_net_load(options->net, &net, message) : RK_OK;
  rk_net_free(net);
  const char *const inputs[] = {options->net, options->diff.against,
                                options->file_count ? options->files[0] : NULL,
                                options->diff.record};
  if (status == RK_OK && options->diff.record)
    status = check_saving(options->diff.record, inputs, 3, message);
  if (status == RK_OK && options->diff.junit)
    status = check_saving(options->diff.junit, inputs, 4, message);
  return status;
}

// Keeps the files that children inherit off the numbers of any standard streams that are closed.
static void fill_standard_streams(void) {
  int descriptor;
  do descriptor = open("/dev/null", O_RDONLY);
  while (descriptor >= 0 && descriptor <= STDERR_FILENO);
  if (descriptor >= 0) close(descriptor);
}

rk_status open_plan(const Options *options, Plan *plan, rk_message *message) {
  const DiffChoices *const diff = &options->diff;
  fill_standard_streams();
  *plan = (Plan){options, .facts = describe_build()};
  rk_status status = plan->facts ? check_files(options, message) : out_of_memory(message);
  if (status == RK_OK && (options->file_count || options->fen || options->moves))
    status = keep_positions(plan, message);
  if (diff->positions || !plan->games)
    plan->positions = diff->positions ? diff->positions : DEFAULT_POSITIONS;
  if (status == RK_OK && diff->against) status = load_record(plan, message);
  if (status == RK_OK) status = open_runner(options, &plan->runner, message);
  if (status == RK_OK) status = choose_pairs(plan, message);
  if (status == RK_OK)
    status = add_fact(plan, "seed", count_text((rk_count){diff->seed}).text, message);
  return status == RK_OK && diff->record ? begin_record(plan, message) : status;
}

void close_plan(Plan *plan) {
  close_runner(&plan->runner);
  json_decref(plan->facts);
  if (plan->games) fclose(plan->games);
  if (plan->record) fclose(plan->record);
  if (plan->recorded) fclose(plan->recorded);
  free(plan->starts);
}

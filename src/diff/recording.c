#include "src/diff/recording.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/chess/words.h"
#include "src/core/count.h"
#include "src/io/text_file.h"
#include "src/io/whole_file.h"

static const char format_name[] = "rookery-diff-record";

enum { MAX_POSITIONS = 1 << 20 }; // in a round

// Each is the key of an array of pairs: a key, and a decimal string or a real number.
static const char *const quantity_names[QUANTITY_KINDS] = {
    "embedding", "moves", "results", "counts", "upper_counts", "distinct",      "indices", "search",
    "endgame",   "env",   "q",       "wdl",    "moves_left",   "probabilities", "logits"};

// Frees `value`, which is NULL if there was no memory for it.
static rk_status write_line(FILE *file, json_t *value, rk_message *message) {
  char *const line = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(9));
  json_decref(value);
  const rk_status status = !line                             ? out_of_memory(message)
                           : fprintf(file, "%s\n", line) < 0 ? temporary_failed(message)
                                                             : RK_OK;
  free(line);
  return status;
}

static rk_status flush(FILE *file, rk_status status, rk_message *message) {
  return status == RK_OK && (fflush(file) != 0 || ferror(file)) ? temporary_failed(message)
                                                                : status;
}

rk_status rk_recording_begin(FILE *file, const char *backend, const char *hardware,
                             rk_message *message) {
  const rk_build_facts build = rk_build_describe();
  json_t *const origin = json_pack("{ss ss ss ss ss ss}", "rookery", build.version, "compiler",
                                   build.compiler, "flags", build.flags, "targets", rk_targets(),
                                   "backend", backend, "hardware", hardware);
  json_t *const header = json_pack("{ss si so}", "format", format_name, "version",
                                   RECORDING_VERSION, "origin", origin);
  return flush(file, write_line(file, header, message), message);
}

rk_status rk_recording_end(FILE *file, rk_message *message) {
  return flush(file, write_line(file, json_pack("{sb}", "end", true), message), message);
}

double net_fingerprint(const rk_net *net) {
  if (!net) return 0;
  const Layer *const layers[] = {&net->input, &net->policy.hidden, &net->value.output};
  double fingerprint = (double)net->parameters;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < layers[i]->inputs * layers[i]->outputs * layers[i]->taps; j++)
      fingerprint += (j % 7 - 3) * 100.0 * layers[i]->weights[j];
  return fingerprint;
}

bool is_same_net(double fingerprint, const rk_net *net) {
  return fabs(fingerprint - net_fingerprint(net)) <= 0.01 + 1e-7 * fabs(fingerprint);
}

static json_t *decimal(uint64_t number) { return json_sprintf("%" PRIu64, number); }

static json_t *position_json(const char *line, const Value *value, const Value *end) {
  json_t *const object = json_pack("{ss}", "position", line);
  for (; value != end; value++) {
    const char *const name = quantity_names[value->quantity];
    if (!json_object_get(object, name)) json_object_set_new(object, name, json_array());
    json_t *const number = !is_real(value->quantity) ? decimal(value->whole)
                           : isfinite(value->real)   ? json_real(value->real)
                                                     : json_null();
    const bool fine = json_array_append_new(json_object_get(object, name),
                                            json_pack("[Io]", (json_int_t)value->key, number)) == 0;
    if (!fine) return json_decref(object), NULL;
  }
  return object;
}

rk_status write_round(FILE *file, RoundHeading heading, Games games, const Answers *answers,
                      rk_message *message) {
  rk_game_line line;
  rk_status status = write_line(file,
                                json_pack("{ss so sf sI}", "case", heading.test->name, "seed",
                                          decimal(heading.seed), "network", heading.net,
                                          "positions", (json_int_t)games.count),
                                message);
  for (size_t i = 0; status == RK_OK && i < games.count; i++) {
    const Values values = values_of(answers, i);
    status = write_line(
        file, position_json(rk_game_write(games.games[i], true, &line), values.next, values.end),
        message);
  }
  return flush(file, status, message);
}

static rk_status parse_line(const char *text, json_t **object, rk_message *message) {
  json_error_t error;
  *object = json_loads(text, JSON_REJECT_DUPLICATES, &error);
  if (*object) return RK_OK;
  if (!error.text[0] || json_error_code(&error) == json_error_out_of_memory)
    return out_of_memory(message);
  return failure(message, RK_BAD_INPUT, "not a line of a record: %s", error.text);
}

static bool read_decimal(const json_t *string, uint64_t *number) {
  Wide wide;
  const bool fine = parse_wide(json_string_value(string), json_string_length(string), &wide);
  *number = (uint64_t)wide;
  return fine && wide <= UINT64_MAX;
}

static rk_status read_heading(json_t *object, RoundHeading *heading, size_t *count,
                              rk_message *message) {
  const char *const name = json_string_value(json_object_get(object, "case"));
  const json_int_t positions = json_integer_value(json_object_get(object, "positions"));
  if (!name || positions < 1 || positions > MAX_POSITIONS ||
      !read_decimal(json_object_get(object, "seed"), &heading->seed))
    return failure(message, RK_BAD_INPUT, "a round must begin with its case, seed and positions");
  heading->net = json_number_value(json_object_get(object, "network"));
  heading->test = find_case(name);
  *count = (size_t)positions;
  if (heading->test && !checks_itself(heading->test)) return RK_OK;
  return failure(message, RK_BAD_INPUT, "this build has no case '%s'",
                 excerpt(name, strlen(name)).text);
}

static bool read_values(const json_t *pairs, Quantity quantity, Answers *answers) {
  json_int_t least = 0;
  for (size_t i = 0; i < json_array_size(pairs); i++) {
    const json_t *const key = json_array_get(json_array_get(pairs, i), 0);
    const json_t *const number = json_array_get(json_array_get(pairs, i), 1);
    Value value = {quantity, (uint32_t)json_integer_value(key),
                   .real = json_is_null(number) ? NAN : json_number_value(number)};
    if (!json_is_integer(key) || json_integer_value(key) < least ||
        json_integer_value(key) > UINT32_MAX ||
        !(is_real(quantity) ? json_is_null(number) || json_is_number(number)
                            : read_decimal(number, &value.whole)))
      return false;
    if (is_real(quantity)) value.real = (float)value.real; // as it was before it was printed
    least = json_integer_value(key) + 1;
    add_value(answers, value);
  }
  return !pairs || json_is_array(pairs);
}

static rk_status read_position(const json_t *object, rk_game **game, Answers *answers,
                               rk_message *message) {
  const char *const line = json_string_value(json_object_get(object, "position"));
  *game = NULL;
  if (!line) return failure(message, RK_BAD_INPUT, "the round lacks a position");
  for (Quantity quantity = 0; quantity < QUANTITY_KINDS; quantity++)
    if (!read_values(json_object_get(object, quantity_names[quantity]), quantity, answers))
      return failure(message, RK_BAD_INPUT, "'%s' is not a list of keys in order, with numbers",
                     quantity_names[quantity]);
  end_position(answers);
  return answers->failed ? out_of_memory(message) : rk_game_parse(line, false, game, message);
}

typedef struct {
  FILE *copy;
  long *starts;
  rk_origin *origin;
  const Case *test; // of the last round
  size_t awaited;   // of its positions
  bool begun, ended;
  Answers answers;
} Loader;

static rk_message text_in(const json_t *object, const char *key) {
  const char *const text = json_string_value(json_object_get(object, key));
  rk_message copy;
  set_message(&copy, "%s", text ? text : "");
  return copy;
}

static rk_status take_header(Loader *loader, const json_t *object, rk_message *message) {
  const char *const format = json_string_value(json_object_get(object, "format"));
  const json_int_t version = json_integer_value(json_object_get(object, "version"));
  json_t *const origin = json_object_get(object, "origin");
  if (!format || strcmp(format, format_name) != 0)
    return failure(message, RK_BAD_INPUT, "not a file that diff wrote with `record`");
  if (version < 1)
    return failure(message, RK_BAD_INPUT, "the version is not a whole number from 1");
  if (version != RECORDING_VERSION)
    return failure(message, RK_BAD_INPUT,
                   "the record has version %lld, and this build reads version %d", version,
                   RECORDING_VERSION);
  if (!json_is_object(origin)) return failure(message, RK_BAD_INPUT, "the header has no origin");
  *loader->origin = (rk_origin){text_in(origin, "backend"), text_in(origin, "hardware"),
                                text_in(origin, "compiler"), text_in(origin, "flags"),
                                text_in(origin, "targets")};
  loader->begun = true;
  return RK_OK;
}

static rk_status take_object(Loader *loader, json_t *object, rk_message *message) {
  if (!loader->begun) return take_header(loader, object, message);
  if (loader->ended) return failure(message, RK_BAD_INPUT, "there is more after the record's end");
  if (loader->awaited > 0) {
    rk_game *game;
    loader->awaited--;
    clear_answers(&loader->answers);
    const rk_status status = read_position(object, &game, &loader->answers, message);
    rk_game_free(game);
    return status;
  }
  loader->ended = json_object_get(object, "end");
  if (loader->ended) return RK_OK;
  RoundHeading heading;
  const rk_status status = read_heading(object, &heading, &loader->awaited, message);
  if (status != RK_OK || heading.test == loader->test) return status;
  long *const start = &loader->starts[heading.test - cases];
  if (*start >= 0)
    return failure(message, RK_BAD_INPUT, "%s is recorded twice", heading.test->name);
  *start = ftell(loader->copy);
  loader->test = heading.test;
  return RK_OK;
}

static rk_status take_line(Loader *loader, Line line, rk_message *message) {
  if (line.fault) return failure(message, RK_BAD_INPUT, "%s", line.fault);
  json_t *object;
  rk_status status = parse_line(line.text, &object, message);
  if (status == RK_OK) status = take_object(loader, object, message);
  json_decref(object);
  return status == RK_OK && fprintf(loader->copy, "%s\n", line.text) < 0 ? temporary_failed(message)
                                                                         : status;
}

static rk_status take_lines(Loader *loader, const char *path, rk_message *message) {
  TextFile file;
  rk_status status = open_text(path, &file, message);
  for (Line line;
       status == RK_OK && (status = next_line(&file, &line, message)) == RK_OK && line.text;) {
    if (!is_blank(line)) status = take_line(loader, line, message);
    if (status != RK_OK) set_message(message, "%s:%zu: %s", file.name, file.number, message->text);
  }
  if (status == RK_OK && !loader->ended)
    status = failure(message, RK_BAD_INPUT, "%s: the record is cut short", file.name);
  close_text(&file);
  return status;
}

static rk_status write_starts(const Loader *loader, rk_message *message) {
  const bool written = fseek(loader->copy, 0, SEEK_SET) == 0 &&
                       fwrite(loader->starts, sizeof(long), case_count, loader->copy) == case_count;
  return written ? RK_OK : temporary_failed(message);
}

rk_status rk_recording_load(const char *path, FILE *recorded, rk_origin *origin,
                            rk_message *message) {
  Loader loader = {recorded, malloc(case_count * sizeof(long)), origin};
  if (!loader.starts) return out_of_memory(message);
  for (size_t i = 0; i < case_count; i++) loader.starts[i] = -1;
  rk_status status = write_starts(&loader, message);
  if (status == RK_OK) status = take_lines(&loader, path, message);
  if (status == RK_OK) status = write_starts(&loader, message);
  free_answers(&loader.answers);
  free(loader.starts);
  return flush(recorded, status, message);
}

static long start_of(FILE *copy, size_t test) {
  long start;
  const off_t place = (off_t)(test * sizeof start);
  return test < case_count && pread(fileno(copy), &start, sizeof start, place) == sizeof start
             ? start
             : -1;
}

bool rk_recording_has(FILE *recorded, size_t test) { return start_of(recorded, test) >= 0; }

rk_status seek_case(FILE *copy, size_t test, rk_message *message) {
  const long start = start_of(copy, test);
  if (start >= 0 && fseek(copy, start, SEEK_SET) == 0) return RK_OK;
  return failure(message, RK_BAD_INPUT, "%s is not among the recorded cases", cases[test].name);
}

// The copy has been checked, so only memory can fail.
static rk_status next_object(FILE *copy, json_t **object, rk_message *message) {
  char *line = NULL;
  json_decref(*object);
  *object = getline(&line, &(size_t){0}, copy) > 0 ? json_loads(line, 0, NULL) : NULL;
  free(line);
  return *object ? RK_OK : out_of_memory(message);
}

rk_status read_round(FILE *copy, RoundHeading *heading, Games *games, Answers *answers,
                     rk_message *message) {
  RoundHeading found = {0};
  size_t count = 0;
  json_t *object = NULL;
  rk_status status = next_object(copy, &object, message);
  if (status == RK_OK && !json_object_get(object, "end"))
    status = read_heading(object, &found, &count, message);
  if (found.test != heading->test) count = 0;
  *heading = found;
  clear_answers(answers);
  if (status == RK_OK) status = reserve_games(count, games, message);
  while (status == RK_OK && games->count < count) {
    status = next_object(copy, &object, message);
    if (status == RK_OK)
      status = read_position(object, &games->games[games->count++], answers, message);
  }
  json_decref(object);
  return status;
}

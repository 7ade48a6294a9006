#include "src/cli/uci/settings.h"

#include <math.h>
#include <rookery/search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/chess/words.h"
#include "src/cli/uci/io.h"

// The protocol has no type for a real number, so that is listed as a string, as Lc0 does.
typedef enum { PATH, REAL, COMBO, SPIN, CHECK } Kind;

static const struct {
  const char *name;
  Kind kind;
  int least, most;
  bool acts_again; // setting the value that it already has does something
  const char *choices[4];
  size_t field; // in Settings, of a PATH or a REAL
} table[SETTING_COUNT] = {
    [SET_WEIGHTS] = {"WeightsFile", PATH, .field = offsetof(Settings, weights)},
    [SET_BACKEND] = {"Backend", COMBO, 0, 3, .choices = {"auto", "device", "host", "ref"}},
    [SET_THREADS] = {"Threads", SPIN, 0, RK_MAX_THREADS},
    [SET_TABLES] = {"TablesPath", PATH, .field = offsetof(Settings, tables)},
    [SET_SEARCH] = {"SearchSettings", PATH, .field = offsetof(Settings, search)},
    [SET_HASH] = {"Hash", SPIN, 0, 1 << 20},
    [SET_PRECISION] = {"Precision", COMBO, 0, 3, .choices = {"auto", "fp32", "fp16", "int8"}},
    [SET_MULTIPV] = {"MultiPV", SPIN, 1, RK_MAX_MOVES},
    [SET_PONDER] = {"Ponder", CHECK, 0, 1, .choices = {"false", "true"}},
    [SET_OVERHEAD] = {"Move Overhead", SPIN, 0, 60000},
    [SET_CHESS960] = {"UCI_Chess960", CHECK, 0, 1, .choices = {"false", "true"}},
    [SET_SHOW_WDL] = {"UCI_ShowWDL", CHECK, 0, 1, .choices = {"false", "true"}},
    [SET_NODES] = {"Nodes", SPIN, 0, RK_MAX_NODES},
    [SET_TEMPERATURE] = {"Temperature", REAL, 0, 100, .field = offsetof(Settings, temperature)},
    [SET_SEED] = {"Seed", SPIN, RANDOM_SEED, INT_MAX, .acts_again = true},
    [SET_VERBOSE] = {"VerboseMoveStats", CHECK, 0, 1, .choices = {"false", "true"}},
    [SET_SYZYGY] = {"SyzygyPath", PATH, .field = offsetof(Settings, syzygy), .acts_again = true},
};

static const char no_text[] = "<empty>";

Settings default_settings(void) {
  return (Settings){{[SET_MULTIPV] = 1, [SET_OVERHEAD] = 30, [SET_SEED] = RANDOM_SEED}};
}

void send_id_and_options(const Settings *defaults) {
  send_line("id name Rookery %s\nid author The Rookery authors", RK_VERSION);
  for (Setting s = 0; s < SETTING_COUNT; s++) {
    const int value = defaults->value[s];
    const char *const field = (const char *)defaults + table[s].field;
    printf("option name %s type ", table[s].name);
    switch (table[s].kind) {
    case PATH: send_line("string default %s", *field ? field : no_text); break;
    case REAL: send_line("string default %g", *(const double *)field); break;
    case SPIN:
      send_line("spin default %d min %d max %d", value, table[s].least, table[s].most);
      break;
    case CHECK: send_line("check default %s", table[s].choices[value]); break;
    case COMBO:
      printf("combo default %s", table[s].choices[value]);
      for (int i = 0; i <= table[s].most; i++) printf(" var %s", table[s].choices[i]);
      putchar('\n');
    }
  }
  send_line("uciok");
}

// Passes over the words of `name`, if they are next and the whole of the option's name.
static bool take_name(const char **cursor, const char *name) {
  const char *rest = *cursor;
  for (Word wanted = take_word(&name); wanted.length > 0; wanted = take_word(&name)) {
    const Word word = take_word(&rest);
    if (word.length != wanted.length || strncasecmp(word.text, wanted.text, word.length) != 0)
      return false;
  }
  const Word next = take_word(&rest);
  if (next.length > 0 && !word_is(next, "value")) return false;
  *cursor = rest;
  return true;
}

// The rest of a line, without the spaces or the quotes round it.
static Word whole_value(const char *text) {
  while (separator_length(text, SPACES)) text += separator_length(text, SPACES);
  size_t length = strlen(text);
  while (length > 0 && strchr(SPACES, text[length - 1])) length--;
  const bool quoted = length >= 2 && strchr("\"'", text[0]) && text[length - 1] == text[0];
  return quoted ? (Word){text + 1, length - 2} : (Word){text, length};
}

void set_weights(Settings *settings, const char *path, int length) {
  snprintf(settings->weights, sizeof settings->weights, "%.*s", length, path);
}

static bool change_path(char *field, Word path) {
  if (word_is(path, no_text)) path.length = 0;
  const bool same = strlen(field) == path.length && memcmp(field, path.text, path.length) == 0;
  snprintf(field, PATH_MAX, "%.*s", (int)path.length, path.text);
  return !same;
}

// NAN if the word is none of the option's values.
static double read_value(Setting s, Word word) {
  const Kind kind = table[s].kind;
  if (kind == COMBO || kind == CHECK)
    for (int i = 0; i <= table[s].most; i++)
      if (word_is(word, table[s].choices[i])) return i;
  char text[64], *end;
  snprintf(text, sizeof text, "%.*s", (int)word.length, word.text);
  char *const comma = strchr(text, ',');
  if (comma && kind == REAL) *comma = '.'; // as a GUI writes it in many countries
  const double number = strtod(text, &end);
  const bool read = word.length > 0 && (size_t)(end - text) == word.length;
  const bool fits = number >= table[s].least && number <= table[s].most;
  return read && fits && kind != COMBO && (kind == REAL || number == floor(number)) ? number : NAN;
}

static void refuse_value(Setting s, Word word) {
  char wanted[64] = "one of";
  if (table[s].kind == SPIN || table[s].kind == REAL)
    snprintf(wanted, sizeof wanted, "a %snumber from %d to %d",
             table[s].kind == SPIN ? "whole " : "", table[s].least, table[s].most);
  else
    for (int i = 0, length = (int)strlen(wanted); i <= table[s].most; i++)
      length += sprintf(wanted + length, "%s %s", i ? "," : "", table[s].choices[i]);
  send_info("error: %s: '%.*s' is not %s", table[s].name, (int)fmin(word.length, 80), word.text,
            wanted);
}

static bool accepts_search_settings(Word word) {
  char text[PATH_MAX] = "";
  rk_message message;
  change_path(text, word);
  if (rk_search_configure(NULL, text, &message) == RK_OK) return true;
  send_info("error: %s: %s", table[SET_SEARCH].name, message.text);
  return false;
}

// Returns whether there is something to act on.
static bool change_value(Settings *settings, Setting s, Word word) {
  char *const field = (char *)settings + table[s].field;
  if (s == SET_SEARCH && !accepts_search_settings(word)) return false;
  if (table[s].kind == PATH) return change_path(field, word) || table[s].acts_again;
  const double value = read_value(s, word);
  if (isnan(value)) {
    refuse_value(s, word);
    return false;
  }
  const double old = table[s].kind == REAL ? *(double *)field : settings->value[s];
  if (table[s].kind == REAL)
    *(double *)field = value;
  else
    settings->value[s] = (int)value;
  return value != old || table[s].acts_again;
}

// The words before "value".
static Word option_name(const char *text) {
  Word name = {peek_word(text).text, 0};
  for (Word word = take_word(&text); word.length > 0 && !word_is(word, "value");
       word = take_word(&text))
    name.length = (size_t)(text - name.text);
  return name;
}

Setting set_option(Settings *settings, const char *text) {
  if (word_is(peek_word(text), "name")) take_word(&text);
  for (Setting s = 0; s < SETTING_COUNT; s++)
    if (take_name(&text, table[s].name))
      return change_value(settings, s, whole_value(text)) ? s : SETTING_COUNT;
  const Word name = option_name(text);
  send_info("error: no such option: %.*s", (int)fmin(name.length, 80), name.text);
  return SETTING_COUNT;
}

#include "src/chess/pgn.h"

#include <ctype.h>
#include <stdlib.h>

#include "src/chess/san.h"

#define ELLIPSIS "…"
#define FIGURINE_PREFIX "\xe2\x99" // in UTF-8

// The game that is being read.
typedef struct {
  Pgn *pgn;
  Record *record;
  char fen[256];
  bool chess960;
  bool named, moving, ended; // it has an Event tag; its move text has begun; it is over
  bool in_comment, after_number, has_result, set_up, failed;
  long number;    // the last move number
  int variations; // those that are open
  rk_status fatal;
} Reading;

// Keeps a game's first fault, with the line where it was seen.
static void note_fault(Reading *reading, rk_status status, const rk_message *message) {
  if (status == RK_OK || reading->failed) return;
  if (status != RK_BAD_INPUT) reading->fatal = status;
  reading->failed = true;
  reading->record->line = reading->pgn->file->number;
  reading->record->message = *message;
}

static void refuse(Reading *reading, const char *cause) {
  rk_message message;
  note_fault(reading, failure(&message, RK_BAD_INPUT, "%s", cause), &message);
}

static void begin(Reading *reading) {
  if (reading->record->line == 0) reading->record->line = reading->pgn->file->number;
}

static void read_variant(Reading *reading, Word name) {
  static const char *const ordinary[] = {"", "standard", "chess", "normal", "from position"};
  static const char *const shuffled[] = {"chess960", "chess 960", "fischerandom", "fischerrandom",
                                         "fischer random"};
  for (size_t i = 0; i < sizeof ordinary / sizeof *ordinary; i++) {
    reading->chess960 |= word_is(name, shuffled[i]);
    if (word_is(name, ordinary[i]) || word_is(name, shuffled[i])) return;
  }
  rk_message message;
  note_fault(
      reading,
      failure(&message, RK_BAD_INPUT, "Variant tag: '%s' is not chess or Chess960", SHOW(name)),
      &message);
}

// A value ends at a quote before a bracket, because some programs leave inner quotes unescaped.
static const char *end_of_value(const char *value) {
  for (const char *quote = strchr(value, '"'); quote; quote = strchr(quote + 1, '"')) {
    const char *const bracket = quote + 1 + strspn(quote + 1, SPACES);
    const char next = *bracket == ']' ? bracket[1 + strspn(bracket + 1, SPACES)] : '"';
    if (*bracket == ']' && (quote[-1] != '\\' || next == '\0')) return quote;
  }
  return NULL;
}

static void unescape(char *value) {
  for (const char *from = value; *from; *value++ = *from++)
    from += from[0] == '\\' && (from[1] == '"' || from[1] == '\\');
  *value = '\0';
}

static void keep_tag(Reading *reading, Word name, Word value) {
  const rk_input_options *const options = reading->pgn->options;
  for (size_t i = 0; i < options->tag_count; i++) {
    if (!word_is(name, options->tags[i])) continue;
    rk_message message;
    if (set_tag(reading->record, options, i, value))
      unescape(reading->record->tags[i]);
    else
      note_fault(reading, out_of_memory(&message), &message);
  }
}

static const char *read_tag(Reading *reading, const char *text) {
  const Word name = peek_word(text + 1);
  if (reading->moving || (reading->named && word_is(name, "Event"))) {
    reading->ended = true;
    return text;
  }
  begin(reading);
  reading->named |= word_is(name, "Event");
  const char *const open = strchr(text, '"'), *const close = open ? end_of_value(open + 1) : NULL;
  if (!close) {
    refuse(reading, "a tag is not of the form [Name \"value\"]");
    return "";
  }
  const Word value = {open + 1, (size_t)(close - open - 1)};
  keep_tag(reading, name, value);
  if (word_is(name, "Variant")) read_variant(reading, value);
  reading->set_up |= word_is(name, "SetUp") && word_is(value, "1");
  if (word_is(name, "FEN")) {
    if (value.length >= sizeof reading->fen)
      refuse(reading, "FEN tag: too long");
    else
      memcpy(memset(reading->fen, 0, sizeof reading->fen), value.text, value.length);
  }
  return strchr(close, ']') + 1;
}

static void start_moves(Reading *reading) {
  begin(reading);
  if (reading->moving) return;
  reading->moving = true;
  if (reading->set_up && !reading->fen[0]) refuse(reading, "the SetUp tag has no FEN tag with it");
  if (reading->failed) return;
  rk_message message;
  const rk_status status = rk_game_parse(reading->fen[0] ? reading->fen : START_FEN,
                                         reading->chess960, &reading->record->game, &message);
  if (status == RK_OK) reading->record->message = message;
  if (status == RK_BAD_INPUT) set_message(&message, "FEN tag: %s", message.text);
  note_fault(reading, status, &message);
}

// "$12" glyphs, signs such as "+-" or "!?" that stand alone, and Scid's novelty and diagram marks.
static bool is_annotation(const Reading *reading, Word word) {
  if (word.text[0] == '$' || word_is(word, "e.p.")) return true;
  if (word_is(word, "N") || word_is(word, "D")) return !reading->after_number;
  if (word_is(word, "--") || strncmp(word.text, FIGURINE_PREFIX, 2) == 0) return false;
  for (size_t i = 0; i < word.length; i++)
    if (isalnum((unsigned char)word.text[i])) return false;
  return true;
}

static bool is_result(Word word) {
  static const char *const results[] = {"1-0", "0-1", "1/2-1/2", "1/2", "*",
                                        "1–0", "0–1", "½-½",     "½–½", "1/2–1/2"};
  for (size_t i = 0; i < sizeof results / sizeof *results; i++)
    if (word_is(word, results[i])) return true;
  return false;
}

// Lists of openings have no tags or results: there, a new "1." is all that ends a game.
static const char *read_move_number(Reading *reading, const char *text, const char *end) {
  if (reading->variations > 0) return end;
  const long number = strtol(text, NULL, 10);
  const char *const dots = end + strspn(end, " ");
  const bool blacks =
      strncmp(dots, ELLIPSIS, 3) == 0 || (*dots == '.' && dots[1 + strspn(dots + 1, " ")] == '.');
  reading->ended = number == 1 && !blacks && reading->moving;
  if (reading->ended) return text;
  if (number < reading->number) refuse(reading, "the move numbers go backwards");
  reading->number = number;
  reading->after_number = true;
  return end;
}

static const char *read_token(Reading *reading, const char *text) {
  // A move number may touch its move, as in "1.e4" and "1…e5".
  const char *const end = text + strspn(text, "0123456789");
  if (*text != '0' && end > text && (strchr(SPACES ".{", *end) || strncmp(end, ELLIPSIS, 3) == 0))
    return read_move_number(reading, text, end);
  Word word = {text, 1};
  while (text[word.length] && !separator_length(text + word.length, SPACES "{};()[$"))
    word.length++;
  if (reading->variations > 0) return text + word.length;

  if (is_result(word)) {
    reading->ended = reading->has_result = reading->record->line > 0;
  } else if (!is_annotation(reading, word)) {
    rk_message message;
    start_moves(reading);
    if (!reading->failed && !reading->pgn->skimming)
      note_fault(reading, play_san(reading->record->game, word, &message), &message);
    reading->after_number = false;
  }
  return text + word.length;
}

// Reads one item from text that is not empty, and returns what follows it.
static const char *read_item(Reading *reading, const char *text) {
  if (reading->in_comment) {
    const char *const close = strchr(text, '}');
    reading->in_comment = !close;
    return close ? close + 1 : "";
  }
  const size_t space = strncmp(text, ELLIPSIS, 3) == 0 ? 3 : separator_length(text, SPACES ".");
  if (space) return text + space;
  switch (*text) {
  case ';': return "";
  case '[': return read_tag(reading, text);
  case '{': reading->in_comment = true; break;
  case '(': reading->variations++; break;
  case ')':
  case '}':
    if (*text == ')' && reading->variations > 0)
      reading->variations--;
    else
      refuse(reading, "a closing bracket has no opening one");
    break;
  default: return read_token(reading, text);
  }
  return text + 1;
}

// Moves to the next line, and ends the game at the end of the file.
static rk_status read_line(Reading *reading, rk_message *message) {
  Pgn *const pgn = reading->pgn;
  Line line;
  const rk_status status = next_line(pgn->file, &line, message);
  if (status != RK_OK) return status;
  if (line.fault) refuse(reading, line.fault);
  pgn->cursor = line.text;
  reading->ended = !line.text || (reading->in_comment && strncmp(line.text, "[Event \"", 8) == 0);
  if (line.text && !reading->in_comment && (*line.text == '%' || *line.text == '#'))
    pgn->cursor = "";
  return RK_OK;
}

rk_status next_pgn_game(Pgn *pgn, Record *record, rk_message *message) {
  Reading reading = {pgn, record, .chess960 = pgn->options->chess960};
  rk_status status = RK_OK;
  while (status == RK_OK && !reading.ended) {
    if (pgn->cursor && *pgn->cursor)
      pgn->cursor = read_item(&reading, pgn->cursor);
    else
      status = read_line(&reading, message);
  }
  if (reading.in_comment) refuse(&reading, "a comment is not closed");
  if (reading.variations > 0) refuse(&reading, "a variation is not closed");
  if (record->line > 0) start_moves(&reading);
  if (reading.named && !reading.has_result && !reading.failed && !pgn->cursor)
    set_message(&record->message, "the file ends before this game's result: it may be cut");
  if (reading.fatal != RK_OK) status = failure(message, reading.fatal, "%s", record->message.text);
  if (reading.failed || status != RK_OK) {
    rk_game_free(record->game);
    record->game = NULL;
  }
  return status;
}

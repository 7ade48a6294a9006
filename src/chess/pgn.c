#include "src/chess/pgn.h"

#include <ctype.h>

#include "src/chess/san.h"

// The game that is being read.
typedef struct {
  Pgn *pgn;
  Record *record;
  char fen[256];
  bool chess960;
  bool named, moving, ended; // it has an Event tag; its move text has begun; it is over
  bool in_comment, failed;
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
  if (word_is(name, "Variant")) read_variant(reading, value);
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
  if (reading->failed) return;
  rk_message message;
  const rk_status status = rk_game_parse(reading->fen[0] ? reading->fen : START_FEN,
                                         reading->chess960, &reading->record->game, &message);
  if (status == RK_OK) reading->record->message = message;
  if (status == RK_BAD_INPUT) set_message(&message, "FEN tag: %s", message.text);
  note_fault(reading, status, &message);
}

// Move numbers, "$12" glyphs, and signs such as "+-" or "!?" that stand alone.
static bool is_annotation(Word word) {
  if (word.text[0] == '$' || word_is(word, "e.p.") || word_is(word, "N") || word_is(word, "D"))
    return true;
  if (word_is(word, "--") || word_is(word, "0000")) return false;
  const bool number = isdigit((unsigned char)word.text[0]);
  for (size_t i = 0; i < word.length; i++) {
    const unsigned char letter = word.text[i];
    if (number ? !isdigit(letter) : isalnum(letter)) return false;
  }
  return true;
}

static const char *read_token(Reading *reading, const char *text) {
  Word word = {text, 1};
  // A move number may touch its move, as in "1.e4" and "1…e5".
  const size_t digits = strspn(text, "0123456789");
  if (digits > 0 && (text[digits] == '.' || strncmp(text + digits, "\xe2\x80\xa6", 3) == 0))
    return text + digits + (text[digits] == '.' ? 0 : 3);
  while (text[word.length] && !separator_length(text + word.length, SPACES "{};()[$"))
    word.length++;
  if (reading->variations > 0) return text + word.length;

  start_moves(reading);
  reading->ended = word_is(word, "1-0") || word_is(word, "0-1") || word_is(word, "1/2-1/2") ||
                   word_is(word, "1/2") || word_is(word, "*");
  rk_message message;
  if (!reading->ended && !reading->failed && !is_annotation(word))
    note_fault(reading, play_san(reading->record->game, word, &message), &message);
  return text + word.length;
}

// Reads one item from text that is not empty, and returns what follows it.
static const char *read_item(Reading *reading, const char *text) {
  if (reading->in_comment) {
    const char *const close = strchr(text, '}');
    reading->in_comment = !close;
    return close ? close + 1 : "";
  }
  const size_t space = separator_length(text, SPACES ".");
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
  *record = (Record){0};
  Reading reading = {pgn, record, .chess960 = pgn->chess960};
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
  if (reading.fatal != RK_OK) status = failure(message, reading.fatal, "%s", record->message.text);
  if (reading.failed || status != RK_OK) {
    rk_game_free(record->game);
    record->game = NULL;
  }
  return status;
}

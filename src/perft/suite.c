#include <ctype.h>
#include <rookery/suite.h>
#include <stdio.h>

#include "src/base/array.h"
#include "src/base/count.h"
#include "src/chess/game.h"
#include "src/io/text_file.h"

// Checks are collected, and those of one depth are counted together.
enum { BATCH_CHECKS = 16384, ID_SIZE = 64 };

typedef struct {
  rk_game *game;
  size_t line;
  char id[ID_SIZE];
  int depth;
  rk_count expected, counted;
} Check;

typedef struct {
  rk_backend *backend;
  const rk_suite_options *options;
  rk_suite_totals *totals;
  TextFile file;
  Check *checks;
  size_t count, capacity;
  rk_game *game; // of the last "epd" line
  char id[ID_SIZE];
  double begin, share; // of the batch's nodes: those done, and those being counted
} Suite;

static rk_status add_check(Suite *suite, Word depth, const char *rest, rk_message *message) {
  Wide plies, nodes;
  const Word count = take_word(&rest), extra = take_word(&rest);
  if (!parse_wide(depth.text, depth.length, &plies) || plies > RK_MAX_DEPTH)
    return failure(message, RK_BAD_INPUT, "depth: '%s' is not a number from 0 to the limit of %d",
                   SHOW(depth), RK_MAX_DEPTH);
  if (!parse_wide(count.text, count.length, &nodes))
    return failure(message, RK_BAD_INPUT, "count: '%s' is not a number of plain digits",
                   SHOW(count));
  if (extra.length > 0 && *extra.text != '#')
    return failure(message, RK_BAD_INPUT, "count: '%s' follows it with no ';' between",
                   SHOW(extra));
  if (!GROW(suite->checks, suite->capacity, suite->count + 1)) return out_of_memory(message);
  suite->checks[suite->count++] =
      (Check){.line = suite->file.number, .depth = (int)plies, .expected = count_of(nodes)};
  return RK_OK;
}

static void keep_id(Suite *suite, const char *text) {
  text += strspn(text, SPACES);
  const bool quoted = *text == '"';
  const size_t length = strcspn(text + quoted, quoted ? "\"" : ";");
  snprintf(suite->id, sizeof suite->id, "%s", excerpt(text + quoted, length).text);
}

static rk_status visit_operation(void *suite, Word opcode, const char *operands,
                                 rk_message *message) {
  if (word_is(opcode, "id")) keep_id(suite, operands);
  if (word_is(opcode, "depth") || word_is(opcode, "perft")) {
    const Word depth = take_word(&operands);
    return add_check(suite, depth, operands, message);
  }
  if (tolower(*opcode.text) != 'd' || (opcode.length > 1 && isalpha((unsigned char)opcode.text[1])))
    return RK_OK;
  const Word depth =
      opcode.length > 1 ? (Word){opcode.text + 1, opcode.length - 1} : take_word(&operands);
  return add_check(suite, depth, operands, message);
}

// Gives the checks from `first` on their position, and drops those that are too large.
static rk_status adopt_checks(Suite *suite, size_t first, rk_message *message) {
  const rk_count *const most = suite->options->max_nodes;
  const size_t end = suite->count;
  suite->count = first;
  for (size_t i = first; i < end; i++) {
    Check check = suite->checks[i];
    if (most && wide_of(check.expected) > wide_of(*most)) {
      suite->totals->skipped++;
      continue;
    }
    const rk_status status = rk_game_copy(suite->game, &check.game, message);
    if (status != RK_OK) return status;
    memcpy(check.id, suite->id, sizeof check.id);
    suite->checks[suite->count++] = check;
  }
  return RK_OK;
}

// With RK_OK, `message` is empty or warns.
static rk_status read_line(Suite *suite, const char *text, rk_message *message) {
  const size_t first = suite->count;
  const char *rest = text;
  const Word keyword = take_word(&rest);
  rk_status status = RK_OK;
  message->text[0] = '\0';
  if (word_is(keyword, "id")) {
    keep_id(suite, rest);
  } else if (word_is(keyword, "perft") && strcspn(rest, ";") < strcspn(rest, "#") &&
             peek_word(strchr(rest, ';') + 1).length > 0) {
    status = failure(message, RK_BAD_INPUT, "a 'perft' line holds one count");
  } else if (word_is(keyword, "perft")) {
    const Word depth = take_word(&rest);
    status = suite->game
                 ? add_check(suite, depth, rest, message)
                 : failure(message, RK_BAD_INPUT, "no valid 'epd' line comes before this count");
  } else {
    const bool epd = word_is(keyword, "epd");
    if (!epd) suite->id[0] = '\0';
    rk_game_free(suite->game);
    status = parse_record(epd ? rest : text, suite->options->chess960, visit_operation, suite,
                          &suite->game, message);
    if (status == RK_OK && !epd && suite->count == first)
      status = failure(message, RK_BAD_INPUT, "the position has no counts, such as ';D1 20'");
  }
  if (status == RK_OK) return adopt_checks(suite, first, message);
  suite->count = first;
  return status;
}

static bool forward_progress(double done, void *context) {
  const Suite *const suite = context;
  const rk_perft_options *const options = &suite->options->perft;
  return !options->progress ||
         options->progress(suite->begin + done * suite->share, options->context);
}

static rk_status count_checks(Suite *suite, const rk_game **games, rk_count *counts,
                              rk_message *message) {
  double all = 1;
  for (size_t i = 0; i < suite->count; i++) all += (double)wide_of(suite->checks[i].expected);
  rk_perft_options options = suite->options->perft;
  options.progress = forward_progress;
  options.context = suite;
  suite->begin = suite->share = 0;
  for (options.depth = 0; options.depth <= RK_MAX_DEPTH; options.depth++) {
    size_t count = 0;
    suite->begin += suite->share;
    suite->share = 0;
    for (const Check *check = suite->checks; check < suite->checks + suite->count; check++) {
      if (check->depth != options.depth) continue;
      games[count++] = check->game;
      suite->share += (double)wide_of(check->expected) / all;
    }
    const rk_status status = rk_perft(suite->backend, games, count, &options, counts, message);
    if (status != RK_OK) return status;
    for (size_t i = suite->count; count > 0 && i-- > 0;)
      if (suite->checks[i].depth == options.depth) suite->checks[i].counted = counts[--count];
  }
  return RK_OK;
}

static void drop_checks(Suite *suite) {
  while (suite->count > 0) rk_game_free(suite->checks[--suite->count].game);
}

static rk_status run_checks(Suite *suite, rk_message *message) {
  if (suite->count == 0) return RK_OK;
  const rk_game **const games = (const rk_game **)calloc(suite->count, sizeof(rk_game *));
  rk_count *const counts = calloc(suite->count, sizeof *counts);
  const rk_status status =
      games && counts ? count_checks(suite, games, counts, message) : out_of_memory(message);
  for (size_t i = 0; status == RK_OK && i < suite->count; i++) {
    const Check *const check = &suite->checks[i];
    suite->totals->checked++;
    if (wide_of(check->counted) == wide_of(check->expected)) continue;
    suite->totals->mismatched++;
    const rk_mismatch mismatch = {check->line,  check->game,     check->id,
                                  check->depth, check->expected, check->counted};
    if (suite->options->on_mismatch)
      suite->options->on_mismatch(&mismatch, suite->options->context);
  }
  free((void *)games);
  free(counts);
  drop_checks(suite);
  return status;
}

rk_status rk_suite_check(rk_backend *backend, const char *path, const rk_suite_options *options,
                         rk_suite_totals *totals, rk_message *message) {
  Suite suite = {backend, options, totals};
  rk_status status = open_text(path, &suite.file, message);
  while (status == RK_OK) {
    Line line;
    status = next_line(&suite.file, &line, message);
    if (status != RK_OK || !line.text) break;
    if (is_blank(line)) continue;
    status = line.fault ? failure(message, RK_BAD_INPUT, "%s", line.fault)
                        : read_line(&suite, line.text, message);
    if (status == RK_FAILURE) break;
    if (*message->text && options->on_note)
      options->on_note(suite.file.number, status != RK_OK, message->text, options->context);
    totals->bad_lines += status != RK_OK;
    status = suite.count >= BATCH_CHECKS ? run_checks(&suite, message) : RK_OK;
  }
  if (status == RK_OK) status = run_checks(&suite, message);
  drop_checks(&suite);
  free(suite.checks);
  rk_game_free(suite.game);
  close_text(&suite.file);
  return status;
}

// Splitting a line of text into words.
#pragma once

#include <string.h>
#include <strings.h>

#include "src/base/message.h"

typedef struct {
  const char *text;
  size_t length;
} Word;

#define NO_BREAK_SPACE "\xc2\xa0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

// The bytes of the separator at `text`, or 0. A no-break space or a byte-order mark is always one.
static inline size_t separator_length(const char *text, const char *separators) {
  if (*text && strchr(separators, *text)) return 1;
  if (strncmp(text, NO_BREAK_SPACE, 2) == 0) return 2;
  return strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
}

#define SPACES " \t\r\n\f\v"

// The next word, which is empty at the end and at a semicolon. Quotes count as spaces.
static inline Word take_word(const char **cursor) {
  static const char separators[] = SPACES "\"'";
  const char *start = *cursor;
  while (separator_length(start, separators)) start += separator_length(start, separators);
  const char *end = start;
  while (*end && *end != ';' && !separator_length(end, separators)) end++;
  *cursor = end;
  return (Word){start, (size_t)(end - start)};
}

static inline Word peek_word(const char *cursor) { return take_word(&cursor); }

// Ignores case.
static inline bool word_is(Word word, const char *text) {
  return strlen(text) == word.length && strncasecmp(word.text, text, word.length) == 0;
}

// For a message's "%s".
#define SHOW(word) (excerpt((word).text, (word).length).text)

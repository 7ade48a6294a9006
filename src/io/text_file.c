#include "src/io/text_file.h"

#include <rookery/reader.h>
#include <stdlib.h>

#include "src/chess/words.h"

// The rest of a line that is too long is skipped, up to this. Past it the file is not text.
enum { MAX_SKIPPED_BYTES = 64 * MAX_LINE_BYTES };

static rk_status name_file(const TextFile *file, rk_status status, rk_message *message) {
  return status == RK_OK ? RK_OK : failure(message, status, "%s: %s", file->name, message->text);
}

const char *rk_input_name(const char *path) {
  return !path || strcmp(path, "-") == 0 ? "stdin" : path;
}

rk_status open_text(const char *path, TextFile *file, rk_message *message) {
  *file = (TextFile){.name = rk_input_name(path), .line = malloc(MAX_LINE_BYTES + 1)};
  if (!file->line) return out_of_memory(message);
  return name_file(file, open_unpacker(file->name == path ? path : NULL, &file->source, message),
                   message);
}

void close_text(TextFile *file) {
  close_unpacker(file->source);
  free(file->line);
}

bool would_wait(const TextFile *file) {
  bool comment = false;
  for (const char *at = file->next; at != file->end; at++) {
    comment = *at == '#' || (comment && *at != '\n' && *at != '\r');
    if (!comment && !strchr(SPACES, *at)) return false;
  }
  return unpacker_would_wait(file->source);
}

static rk_status refill(TextFile *file, rk_message *message) {
  size_t count = 0;
  const rk_status status = unpack_block(file->source, &file->next, &count, message);
  file->ended = status != RK_OK || count == 0;
  file->end = file->next + (file->ended ? 0 : count);
  return name_file(file, status, message);
}

// Reads up to a line's end, which is LF, CRLF or CR, or until `length` passes `limit`.
static rk_status read_raw(TextFile *file, size_t limit, size_t *length, rk_message *message) {
  for (*length = 0; *length <= limit;) {
    if (file->next == file->end) {
      if (file->ended) break;
      const rk_status status = refill(file, message);
      if (status != RK_OK) return status;
      continue;
    }
    const char byte = *file->next++;
    const bool second_half = byte == '\n' && file->after_return;
    file->after_return = byte == '\r';
    if (second_half) continue;
    if (byte == '\n' || byte == '\r') break;
    if (*length < MAX_LINE_BYTES) file->line[*length] = byte;
    ++*length;
  }
  return RK_OK;
}

static Line trim(char *text, size_t length, const char *spaces) {
  // strchr also matches a NUL. Control-Z ends some DOS files.
  while (length > 0 && (strchr(spaces, text[length - 1]) || text[length - 1] == '\x1a')) length--;
  text[length] = '\0';
  if (strlen(text) < length) return (Line){"", "the line has a NUL byte: this is not plain text"};
  while (separator_length(text, spaces)) text += separator_length(text, spaces);
  return (Line){text};
}

rk_status next_line(TextFile *file, Line *line, rk_message *message) {
  *line = (Line){0};
  size_t length = 0;
  rk_status status = file->skipping ? read_raw(file, MAX_SKIPPED_BYTES, &length, message) : RK_OK;
  if (length > MAX_SKIPPED_BYTES)
    return failure(message, RK_BAD_INPUT, "%s: line %zu has no end", file->name, file->number);
  if (status == RK_OK) status = read_raw(file, MAX_LINE_BYTES, &length, message);
  if (status != RK_OK || (length == 0 && file->ended)) return status;

  if (++file->number == 1 && length >= 2 &&
      (memcmp(file->line, "\xff\xfe", 2) == 0 || memcmp(file->line, "\xfe\xff", 2) == 0))
    return failure(message, RK_BAD_INPUT, "%s is UTF-16: save it as UTF-8", file->name);
  file->skipping = length > MAX_LINE_BYTES;
  *line = file->skipping ? (Line){"", "the line is longer than the limit of 1 MiB"}
                         : trim(file->line, length, file->keep_spaces ? "" : SPACES);
  return RK_OK;
}

bool is_blank(Line line) { return line.text && !line.fault && (!*line.text || *line.text == '#'); }

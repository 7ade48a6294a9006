#include "src/io/text_file.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/chess/words.h"

// The rest of a line that is too long is skipped, up to this. Past it the file is not text.
enum { MAX_SKIPPED_BYTES = 64 * MAX_LINE_BYTES };

static rk_status archive_failed(TextFile *file, rk_message *message) {
  const char *const cause = archive_error_string(file->archive);
  return failure(message, RK_BAD_INPUT, "%s: cut, damaged or unreadable: %s", file->name,
                 cause ? cause : "the archive ends early");
}

rk_status open_text(const char *path, TextFile *file, rk_message *message) {
  const bool standard = !path || strcmp(path, "-") == 0;
  *file = (TextFile){.name = standard ? "stdin" : path};
  file->descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
  struct stat facts;
  if (file->descriptor < 0 || fstat(file->descriptor, &facts) != 0)
    return failure(message, RK_BAD_INPUT, "%s: %s", file->name, strerror(errno));
  if (S_ISDIR(facts.st_mode))
    return failure(message, RK_BAD_INPUT, "%s: %s", file->name, strerror(EISDIR));

  file->line = malloc(MAX_LINE_BYTES + 1);
  file->archive = archive_read_new();
  if (!file->line || !file->archive) return out_of_memory(message);
  archive_read_support_filter_gzip(file->archive);
  archive_read_support_filter_zstd(file->archive);
  archive_read_support_format_empty(file->archive);
  archive_read_support_format_raw(file->archive);
  struct archive_entry *entry;
  int result = archive_read_open_fd(file->archive, file->descriptor, 1 << 16);
  if (result == ARCHIVE_OK) result = archive_read_next_header(file->archive, &entry);
  file->ended = result == ARCHIVE_EOF;
  return result == ARCHIVE_OK || file->ended ? RK_OK : archive_failed(file, message);
}

void close_text(TextFile *file) {
  archive_read_free(file->archive);
  free(file->line);
  if (file->descriptor >= 0) close(file->descriptor);
}

bool would_wait(const TextFile *file) {
  const bool only_newline =
      file->after_return && file->end - file->next == 1 && *file->next == '\n';
  struct pollfd request = {file->descriptor, POLLIN};
  return (file->next == file->end || only_newline) && !file->ended && poll(&request, 1, 2) == 0;
}

static rk_status refill(TextFile *file, rk_message *message) {
  const void *block = NULL;
  size_t size = 0;
  la_int64_t offset;
  const int result = archive_read_data_block(file->archive, &block, &size, &offset);
  file->ended = result != ARCHIVE_OK;
  if (file->ended) return result == ARCHIVE_EOF ? RK_OK : archive_failed(file, message);
  file->next = block;
  file->end = file->next + size;
  return RK_OK;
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

static Line trim(char *text, size_t length) {
  // strchr also matches a NUL. Control-Z ends some DOS files.
  while (length > 0 && strchr(SPACES "\x1a", text[length - 1])) length--;
  text[length] = '\0';
  if (strlen(text) < length) return (Line){"", "the line has a NUL byte: this is not plain text"};
  while (separator_length(text, SPACES)) text += separator_length(text, SPACES);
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
                         : trim(file->line, length);
  return RK_OK;
}

bool is_blank(Line line) { return line.text && !line.fault && (!*line.text || *line.text == '#'); }

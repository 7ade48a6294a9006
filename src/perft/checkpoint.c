#include "src/perft/checkpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "src/chess/fen.h"
#include "src/core/count.h"
#include "src/core/message.h"

enum {
  APPLICATION_ID = 0x526f6f6b, // "Rook"
  // Version 2 adds the count of distinct positions. A perft stays in version 1, which every release
  // reads.
  PERFT_VERSION = 1,
  UNIQUE_VERSION = 2,
  LOCK_WAIT_MS = 2000, // a killed process may keep its lock while its memory is freed
};

struct Checkpoint {
  char *path;
  sqlite3 *database;
  sqlite3_stmt *reader, *writer;
  CountSpec spec;
  char position[RK_FEN_SIZE]; // without the counters, which perft ignores
  size_t units;
  char counts[(RK_STAT_COUNT + RK_MAX_MOVES) * RK_COUNT_TEXT_SIZE];
};

#define refusal(self, message, format, ...)                                                        \
  failure(message, RK_BAD_INPUT, "%s " format, (self)->path, ##__VA_ARGS__)

static int version_of(const CountSpec *spec) {
  return spec->unique ? UNIQUE_VERSION : PERFT_VERSION;
}

// The errno of SQLite's last error. For a failed commit, only the file has it.
static int system_error(sqlite3 *database) {
  int cause = sqlite3_system_errno(database);
  if (!cause && sqlite3_errcode(database) == SQLITE_IOERR)
    sqlite3_file_control(database, "main", SQLITE_FCNTL_LAST_ERRNO, &cause);
  return cause;
}

// The status and message for SQLite's last error.
static rk_status explain(const Checkpoint *self, rk_message *message) {
  const int code = sqlite3_errcode(self->database), cause = system_error(self->database);
  const char *const text = sqlite3_errmsg(self->database);
  switch (code) {
  case SQLITE_NOMEM: return out_of_memory(message);
  case SQLITE_BUSY: return refusal(self, message, "is in use by another run");
  case SQLITE_NOTADB: return refusal(self, message, "is not a checkpoint, or is damaged");
  case SQLITE_CORRUPT:
  case SQLITE_ERROR:
    return refusal(self, message, "is damaged: %s", excerpt(text, strlen(text)).text);
  case SQLITE_CANTOPEN:
  case SQLITE_READONLY:
    return failure(message, RK_BAD_INPUT, "cannot write %s: %s", self->path,
                   cause ? strerror(cause) : text);
  default:
    return failure(message, RK_FAILURE, "%s: %s. The same command resumes the run", self->path,
                   code == SQLITE_IOERR && cause ? strerror(cause) : text);
  }
}

static rk_status execute(const Checkpoint *self, const char *sql, rk_message *message) {
  return sqlite3_exec(self->database, sql, NULL, NULL, NULL) ? explain(self, message) : RK_OK;
}

// Prepares the statement, unless that has been done, and makes it ready to run.
static rk_status prepare(const Checkpoint *self, const char *sql, sqlite3_stmt **statement,
                         rk_message *message) {
  sqlite3_reset(*statement);
  if (*statement || sqlite3_prepare_v2(self->database, sql, -1, statement, NULL) == SQLITE_OK)
    return RK_OK;
  return explain(self, message);
}

static rk_status next_row(const Checkpoint *self, sqlite3_stmt *statement, rk_message *message) {
  const int code = sqlite3_step(statement);
  if (code == SQLITE_DONE) return refusal(self, message, "is damaged: a row is missing");
  return code == SQLITE_ROW ? RK_OK : explain(self, message);
}

static const char *column_text(sqlite3_stmt *row, int column) {
  const char *const text = (const char *)sqlite3_column_text(row, column);
  return text ? text : "";
}

static rk_status check_format(Checkpoint *self, sqlite3_stmt *row, rk_message *message) {
  if (sqlite3_column_int(row, 0) != APPLICATION_ID)
    return refusal(self, message, "is a database, but not a checkpoint");
  const int version = sqlite3_column_int(row, 1);
  if (version != PERFT_VERSION && version != UNIQUE_VERSION)
    return refusal(self, message, "has format version %d, and this program reads versions up to %d",
                   version, UNIQUE_VERSION);
  if (version != version_of(&self->spec))
    return refusal(self, message, "is a count of %s",
                   self->spec.unique ? "perft, not of distinct positions"
                                     : "distinct positions, not of perft");
  const char *const integrity = column_text(row, 2);
  if (strcmp(integrity, "ok") == 0) return RK_OK;
  return refusal(self, message, "is damaged: SQLite's check of its pages fails");
}

static rk_status check_spec(Checkpoint *self, sqlite3_stmt *row, rk_message *message) {
  const char *const position = column_text(row, 0);
  if (position[strspn(position, "PNBRQKpnrqkABCDEFGHabcdefghw12345678/- ")])
    return refusal(self, message, "is damaged: its position is no FEN");
  if (strcmp(position, self->position) != 0)
    return refusal(self, message, "is a count from another position: %s", position);
  if (sqlite3_column_int(row, 1) != self->spec.depth)
    return refusal(self, message, "is a count to depth %d, not %d", sqlite3_column_int(row, 1),
                   self->spec.depth);
  const bool divide = sqlite3_column_int(row, 2), stats = sqlite3_column_int(row, 3);
  if (divide != self->spec.divide || stats != self->spec.stats)
    return refusal(self, message, "is a count %s `divide` and %s `stats`",
                   divide ? "with" : "without", stats ? "with" : "without");
  const int64_t units = sqlite3_column_int64(row, 4);
  if (units < 1 || units > (ply_of_units(&self->spec) < 2 ? 1 : RK_MAX_UNITS))
    return refusal(self, message, "is damaged: it claims %" PRId64 " units", units);
  self->units = units;
  return RK_OK;
}

static rk_status check_row(Checkpoint *self, const char *sql,
                           rk_status (*check)(Checkpoint *, sqlite3_stmt *, rk_message *),
                           rk_message *message) {
  sqlite3_stmt *row = NULL;
  rk_status status = prepare(self, sql, &row, message);
  if (status == RK_OK) status = next_row(self, row, message);
  if (status == RK_OK) status = check(self, row, message);
  sqlite3_finalize(row);
  return status;
}

// SQLite would drop a final slash, and give another cause for a folder that cannot be written. A
// file that exists is not opened here: closing it would end the lock of any run in this process.
static rk_status make_file(const Checkpoint *self, rk_message *message) {
  struct stat facts;
  if (stat(self->path, &facts) == 0)
    return S_ISREG(facts.st_mode) ? RK_OK : refusal(self, message, "is not a regular file");
  const int descriptor = open(self->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0)
    return write_failed(message, errno == ENOSPC || errno == EDQUOT ? RK_FAILURE : RK_BAD_INPUT,
                        self->path);
  close(descriptor);
  return RK_OK;
}

// In exclusive mode the first transaction's lock is kept. It also undoes a commit that was cut off.
static rk_status lock_file(Checkpoint *self, bool *empty, rk_message *message) {
  // SQLite gives a meaning to names such as ":memory:" and "file:x".
  char *const name = sqlite3_mprintf("%s%s", self->path[0] == '/' ? "" : "./", self->path);
  if (!name) return out_of_memory(message);
  const int code = sqlite3_open(name, &self->database);
  sqlite3_free(name);
  if (code != SQLITE_OK) return explain(self, message);
  sqlite3_busy_timeout(self->database, LOCK_WAIT_MS);
  const rk_status status =
      execute(self, "BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE", message);
  struct stat facts;
  *empty = stat(self->path, &facts) == 0 && facts.st_size == 0;
  return status;
}

rk_status check_writable(const Checkpoint *self, rk_message *message) {
  char file[PATH_MAX]; // with its links followed
  snprintf(file, sizeof file, "%s", sqlite3_db_filename(self->database, "main"));
  if (faccessat(AT_FDCWD, file, W_OK, AT_EACCESS) != 0)
    return write_failed(message, RK_BAD_INPUT, self->path);
  if (faccessat(AT_FDCWD, dirname(file), W_OK, AT_EACCESS) == 0) return RK_OK;
  return refusal(self, message, "needs a journal in its folder: %s", strerror(errno));
}

rk_status open_checkpoint(const char *path, const CountSpec *spec, Checkpoint **checkpoint,
                          size_t *units, rk_message *message) {
  Checkpoint *const self = *checkpoint = calloc(1, sizeof *self);
  if (self) self->path = strdup(path);
  if (!self || !self->path) return out_of_memory(message);
  self->spec = *spec;
  write_fen(&spec->root, false, self->position);
  for (int counter = 0; counter < 2; counter++) *strrchr(self->position, ' ') = '\0';

  bool empty = false;
  rk_status status = make_file(self, message);
  if (status == RK_OK) status = lock_file(self, &empty, message);
  if (status == RK_OK && !empty)
    status = check_row(
        self, "SELECT * FROM pragma_application_id, pragma_user_version, pragma_quick_check(1)",
        check_format, message);
  if (status == RK_OK && !empty)
    status = check_row(self, "SELECT position, depth, divide, stats, units FROM run", check_spec,
                       message);
  *units = self->units;
  return status;
}

void close_checkpoint(Checkpoint *self) {
  if (!self) return;
  sqlite3_finalize(self->reader);
  sqlite3_finalize(self->writer);
  sqlite3_close(self->database);
  free(self->path);
  free(self);
}

rk_status start_checkpoint(Checkpoint *self, size_t units, rk_message *message) {
  self->units = units;
  char *const sql = sqlite3_mprintf(
      "PRAGMA application_id = %d; PRAGMA user_version = %d;"
      "CREATE TABLE run (position TEXT, depth INTEGER, divide INTEGER, stats INTEGER, units "
      "INTEGER);"
      "CREATE TABLE units (number INTEGER PRIMARY KEY, white_held INTEGER, white_unheld INTEGER,"
      " black_held INTEGER, black_unheld INTEGER, counts TEXT, counted_by TEXT, verified_by TEXT,"
      " seconds REAL, checksum INTEGER);"
      "INSERT INTO run VALUES (%Q, %d, %d, %d, %d)",
      APPLICATION_ID, version_of(&self->spec), self->position, self->spec.depth, self->spec.divide,
      self->spec.stats, (int)units);
  const rk_status status = sql ? execute(self, sql, message) : out_of_memory(message);
  sqlite3_free(sql);
  return status;
}

// SQLite does not notice a changed value. This ties a row to its place and to the spec.
static uint32_t checksum(const Checkpoint *self, size_t number, const UnitRecord *record,
                         const char *counts) {
  const Unit *const unit = &record->unit;
  char text[512];
  const int length =
      snprintf(text, sizeof text,
               "%s%s %d %d %d %zu %zu %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %s %s ",
               self->spec.unique ? "unique " : "", self->position, self->spec.depth,
               self->spec.divide, self->spec.stats, self->units, number, (int64_t)unit->held[0],
               (int64_t)unit->unheld[0], (int64_t)unit->held[1], (int64_t)unit->unheld[1],
               record->counted_by.text, record->verified_by.text);
  return crc32_z(crc32_z(0, (const Bytef *)text, length), (const Bytef *)counts, strlen(counts));
}

static bool parse_counts(const char *text, UnitCounts *result) {
  for (size_t i = 0; i < result->length; i++) {
    const size_t length = strcspn(text, " ");
    Wide count;
    if (!parse_wide(text, length, &count)) return false;
    result->counts[i] = count_of(count);
    text += length + (text[length] == ' ');
  }
  return *text == '\0';
}

static const char *format_counts(Checkpoint *self, const UnitCounts *result) {
  char *next = self->counts;
  for (size_t i = 0; i < result->length; i++) {
    if (i > 0) *next++ = ' ';
    rk_count_text(result->counts[i], next);
    next += strlen(next);
  }
  return self->counts;
}

// The columns of `units`.
enum { NUMBER, HELD, UNHELD, COUNTS = 5, COUNTED_BY, VERIFIED_BY, SECONDS, CHECKSUM };

rk_status read_unit(Checkpoint *self, size_t number, UnitRecord *record, UnitCounts *result,
                    rk_message *message) {
  rk_status status = prepare(self, "SELECT * FROM units WHERE number = ?", &self->reader, message);
  if (status != RK_OK) return status;
  sqlite3_stmt *const row = self->reader;
  sqlite3_bind_int64(row, 1, (int64_t)number);
  status = next_row(self, row, message);
  if (status != RK_OK) return status;

  for (int side = 0; side < 2; side++) {
    record->unit.held[side] = sqlite3_column_int64(row, HELD + 2 * side);
    record->unit.unheld[side] = sqlite3_column_int64(row, UNHELD + 2 * side);
  }
  snprintf(record->counted_by.text, sizeof(WorkerName), "%s", column_text(row, COUNTED_BY));
  snprintf(record->verified_by.text, sizeof(WorkerName), "%s", column_text(row, VERIFIED_BY));
  record->seconds = sqlite3_column_double(row, SECONDS);
  const char *const counts = column_text(row, COUNTS);
  const bool valid =
      sqlite3_column_int64(row, CHECKSUM) == checksum(self, number, record, counts) &&
      (!record->counted_by.text[0] || parse_counts(counts, result));
  sqlite3_reset(row);
  return valid ? RK_OK : refusal(self, message, "is damaged: unit %zu fails its checksum", number);
}

static void bind_text_or_null(sqlite3_stmt *row, int column, const char *text) {
  sqlite3_bind_text(row, 1 + column, *text ? text : NULL, -1, SQLITE_STATIC);
}

rk_status write_unit(Checkpoint *self, size_t number, const UnitRecord *record,
                     const UnitCounts *result, rk_message *message) {
  rk_status status =
      sqlite3_get_autocommit(self->database) ? execute(self, "BEGIN", message) : RK_OK;
  if (status == RK_OK)
    status = prepare(self, "REPLACE INTO units VALUES (?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?)",
                     &self->writer, message);
  if (status != RK_OK) return status;
  sqlite3_stmt *const row = self->writer;
  const char *const counts = record->counted_by.text[0] ? format_counts(self, result) : "";
  sqlite3_bind_int64(row, 1 + NUMBER, (int64_t)number);
  for (int side = 0; side < 2; side++) {
    sqlite3_bind_int64(row, 1 + HELD + 2 * side, (int64_t)record->unit.held[side]);
    sqlite3_bind_int64(row, 1 + UNHELD + 2 * side, (int64_t)record->unit.unheld[side]);
  }
  bind_text_or_null(row, COUNTS, counts);
  bind_text_or_null(row, COUNTED_BY, record->counted_by.text);
  bind_text_or_null(row, VERIFIED_BY, record->verified_by.text);
  sqlite3_bind_double(row, 1 + SECONDS, record->seconds);
  sqlite3_bind_int64(row, 1 + CHECKSUM, checksum(self, number, record, counts));
  return sqlite3_step(row) == SQLITE_DONE ? RK_OK : explain(self, message);
}

rk_status commit_checkpoint(Checkpoint *self, rk_message *message) {
  return sqlite3_get_autocommit(self->database) ? RK_OK : execute(self, "COMMIT", message);
}

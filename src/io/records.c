#include "src/io/records.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "src/chess/game.h"
#include "src/chess/pgn.h"

struct RecordReader {
  TextFile file;
  bool is_pgn;
  Pgn pgn;
  Record whole;    // the PGN game whose positions are being given out
  rk_game *so_far; // its moves up to the last one given
};

rk_status open_records(const char *path, bool pgn, bool chess960, RecordReader **reader,
                       rk_message *message) {
  RecordReader *const self = calloc(1, sizeof *self);
  *reader = NULL;
  if (!self) return out_of_memory(message);
  const rk_status status = open_text(path, &self->file, message);
  self->is_pgn =
      pgn || fnmatch("*.pgn?(.gz|.zst)", self->file.name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
  self->pgn = (Pgn){&self->file, chess960};
  if (status == RK_OK)
    *reader = self;
  else
    close_records(self);
  return status;
}

static void drop_game(RecordReader *self) {
  rk_game_free(self->whole.game);
  rk_game_free(self->so_far);
  self->whole.game = self->so_far = NULL;
}

void close_records(RecordReader *reader) {
  if (!reader) return;
  drop_game(reader);
  close_text(&reader->file);
  free(reader);
}

const char *records_name(const RecordReader *reader) { return reader->file.name; }

static bool inside_game(const RecordReader *self) {
  return self->so_far && self->so_far->length < self->whole.game->length;
}

bool records_would_wait(const RecordReader *reader) {
  return !inside_game(reader) && would_wait(&reader->file);
}

static rk_status next_pgn_position(RecordReader *self, Record *record, rk_message *message) {
  rk_status status;
  if (inside_game(self)) {
    record->line = self->whole.line;
    status = push_move(self->so_far, self->whole.game->moves[self->so_far->length], message);
  } else {
    drop_game(self);
    status = next_pgn_game(&self->pgn, &self->whole, message);
    const rk_game *const game = self->whole.game;
    *record = (Record){self->whole.line, NULL, self->whole.message};
    if (!game) return status;
    status = new_game(&game->start, game->chess960, &self->so_far, message);
  }
  return status == RK_OK ? copy_game(self->so_far, &record->game, message) : status;
}

rk_status next_record(RecordReader *reader, Record *record, rk_message *message) {
  record->line = 0;
  record->game = NULL;
  record->message.text[0] = '\0';
  if (reader->is_pgn) return next_pgn_position(reader, record, message);

  Line line;
  rk_status status;
  do status = next_line(&reader->file, &line, message);
  while (status == RK_OK && is_blank(line));
  if (status != RK_OK || !line.text) return status;
  record->line = reader->file.number;
  if (strncmp(line.text, "[Event ", 7) == 0)
    return failure(message, RK_BAD_INPUT, "%s:%zu: this is PGN, not a position: pass --pgn",
                   reader->file.name, record->line);
  if (line.fault)
    set_message(&record->message, "%s", line.fault);
  else if (rk_game_parse(line.text, reader->pgn.chess960, &record->game, &record->message) ==
           RK_FAILURE)
    return out_of_memory(message);
  return RK_OK;
}

// One position of an input file, with what the file says about it.
#pragma once

#include "src/chess/words.h"

enum { MAX_TAGS = 32 };

typedef enum { INPUT_BY_NAME, INPUT_LINES, INPUT_PGN, INPUT_CSV } InputFormat;

// The strings must outlive the reader.
typedef struct {
  InputFormat format;
  bool chess960;
  size_t skip, limit;         // lines, rows or whole games; a limit of 0 is none
  const char *tags[MAX_TAGS]; // PGN tags or CSV columns to pass through
  size_t tag_count;
  const char *fen_column, *moves_column, *id_column; // NULL for the default
  bool play_some; // the moves column is played as far as `play`, and not to its end
  size_t play;
} InputOptions;

// Owns all that it points to. Its id and tags are UTF-8, or NULL where the file has none.
typedef struct {
  size_t line;        // 0 at the end of the file
  size_t game_number; // in PGN, from 1; otherwise 0
  char *text, *moves; // read, and not yet parsed
  rk_game *game;      // once parsed, NULL if the record is bad
  rk_move played;     // the file's next move from this position, or 0
  char *id, **tags;
  size_t tag_count;
  rk_message message; // why it is bad; otherwise a warning, or empty
} Record;

// Makes an empty record of any memory.
void init_record(Record *record);

// Frees what the record holds, and leaves it empty.
void clear_record(Record *record);

// Roughly, the memory that the record points to.
size_t record_bytes(const Record *record);

// These two read text that is not UTF-8 as Latin-1, and return false if there is no memory.
bool set_id(Record *record, Word value);
bool set_tag(Record *record, const InputOptions *options, size_t index, Word value);

static inline const char *tag_of(const Record *record, size_t index) {
  return record->tags ? record->tags[index] : NULL;
}

// Turns the text into a game, if that is still to do. Threads may each parse their own records.
// A bad record is not a failure.
rk_status parse_position(const InputOptions *options, Record *record, rk_message *message);

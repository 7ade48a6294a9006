// The positions of an input file: one for each line, or each position of each game in PGN.
#pragma once

#include "src/io/text_file.h"

typedef struct {
  size_t line;        // 0 at the end of the file
  rk_game *game;      // the caller's to free; NULL if the record is bad
  rk_message message; // why it is bad; otherwise a warning, or empty
} Record;

typedef struct RecordReader RecordReader;

// The file is PGN if `pgn` is set or its name says so.
rk_status open_records(const char *path, bool pgn, bool chess960, RecordReader **reader,
                       rk_message *message);

// A bad record is not a failure: a failure ends the file.
rk_status next_record(RecordReader *reader, Record *record, rk_message *message);

const char *records_name(const RecordReader *reader);

// Whether the next record would have to be waited for.
bool records_would_wait(const RecordReader *reader);

void close_records(RecordReader *reader);

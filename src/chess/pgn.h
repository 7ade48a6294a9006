// Reading the main lines of a PGN file.
#pragma once

#include "src/io/records.h"

typedef struct {
  TextFile *file;
  bool chess960;
  const char *cursor; // in the current line; NULL before the next
} Pgn;

// Reads one whole game, with the contract of next_record. A bad game is skipped to its end.
rk_status next_pgn_game(Pgn *pgn, Record *record, rk_message *message);

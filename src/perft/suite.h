// Checking a file of positions against the perft counts that it gives.
#pragma once

#include "src/base/count.h"

typedef struct {
  size_t line;
  const rk_game *game;
  const char *id; // empty if the file gives none
  int depth;
  rk_count expected, counted;
} Mismatch;

typedef struct {
  bool chess960;
  Wide max_nodes;         // larger counts are skipped
  rk_perft_options perft; // the depth is not used
  void (*on_mismatch)(void *context, const Mismatch *mismatch);
  void (*on_note)(void *context, size_t line, bool error, const char *text);
  void *context;
} SuiteOptions;

typedef struct {
  size_t checked, mismatched, skipped, bad_lines;
} SuiteTotals;

// Reads "FEN ;D1 20 ;D2 400" lines, and the "id", "epd" and "perft DEPTH COUNT" lines of .perft
// files. Adds to `totals`.
rk_status run_suite(rk_backend *backend, const char *path, const SuiteOptions *options,
                    SuiteTotals *totals, rk_message *message);

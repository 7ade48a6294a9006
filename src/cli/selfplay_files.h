// Where selfplay's games go: the PGN, and the training rows.
#pragma once

#include "src/cli/selfplay_openings.h"

typedef struct {
  const Options *options;
  const Openings *openings;
  FILE *pgn;
  rk_training *training; // or NULL
  char *event, *player, date[16];
  char *text; // the games since the last flush
  size_t length, capacity;
  off_t flushed; // the length of --out's file
} GameFiles;

// Refuses a file of --out that holds something, before any time is spent.
rk_status check_game_files(const Options *options, rk_message *message);

// Only this changes a file that is there, so it comes after all else that can be refused. Close
// them after a failure too.
rk_status open_game_files(const Options *options, const Openings *openings, GameFiles *files,
                          rk_message *message);

rk_status add_game(GameFiles *files, const rk_played_game *game, rk_message *message);

// After a failure, --out's file and the training rows still hold whole games.
rk_status flush_games(GameFiles *files, rk_message *message);

rk_status close_game_files(GameFiles *files, rk_message *message);

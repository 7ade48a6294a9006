// Seeded random games and positions, for differential tests and benchmarks.
#pragma once

#include <rookery/rookery.h>

typedef enum {
  GAMES_PLAYED = 1,   // random play from the standard start, with some repetitions
  GAMES_CHESS960 = 2, // the same from two independent Chess960 arrays
  GAMES_PLACED =
      4, // men placed at random, thick with pins, checks, castling, en passant and promotion
  GAMES_ALL = 7,
} GameKinds;

typedef struct {
  rk_game **games;
  size_t count;
} Games;

// Takes the `kinds` in turn. Game i depends on the seed and on i alone.
rk_status random_games(uint64_t seed, GameKinds kinds, size_t count, Games *games,
                       rk_message *message);

static inline const rk_game *const *game_list(Games games) {
  return (const rk_game *const *)games.games;
}

void free_games(Games games);

// The game as a line of input: its first position, and its moves. The caller frees it.
char *game_line(const rk_game *game);

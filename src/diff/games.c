#include "src/diff/games.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/random.h"
#include "src/chess/game.h"

// A position on its way to being FEN. Empty squares hold '1'.
typedef struct {
  char squares[64], castling[5], en_passant[3];
  bool black;
  int clock;
} Sketch;

static Sketch empty_sketch(void) {
  Sketch sketch = {.en_passant = "-"};
  memset(sketch.squares, '1', sizeof sketch.squares);
  return sketch;
}

static char coloured(char capital, bool black) {
  return (char)(black ? tolower(capital) : capital);
}

static rk_status parse_sketch(const Sketch *s, rk_game **game, rk_message *message) {
  char fen[RK_FEN_SIZE], *next = fen;
  for (int rank = 7; rank >= 0; rank--)
    next += sprintf(next, "%.8s%c", &s->squares[8L * rank], rank ? '/' : ' ');
  sprintf(next, "%c %s %s %d 1", s->black ? 'b' : 'w', *s->castling ? s->castling : "-",
          s->en_passant, s->clock);
  return rk_game_parse(fen, false, game, message);
}

static void place(Sketch *sketch, int square, char man) {
  const bool fits = toupper(man) != 'P' || (square >= 8 && square < 56);
  if (fits && sketch->squares[square] == '1') sketch->squares[square] = man;
}

// Puts a king on its home rank, with a castling rook on each side where there is room.
static void place_castlers(Random *random, Sketch *sketch, bool black, int king) {
  const int home = black ? 56 : 0;
  const int rooks[2] = {king > 0 ? random_below(random, king) : -1,
                        king < 7 ? 7 - random_below(random, 7 - king) : -1};
  place(sketch, home + king, coloured('K', black));
  for (int i = 0; i < 2; i++) {
    if (rooks[i] < 0) continue;
    place(sketch, home + rooks[i], coloured('R', black));
    sketch->castling[strlen(sketch->castling)] = coloured((char)('A' + rooks[i]), black);
  }
}

static Sketch chess960_sketch(Random *random) {
  Sketch sketch = empty_sketch();
  for (int black = 0; black < 2; black++) {
    place_castlers(random, &sketch, black, 1 + random_below(random, 6));
    for (const char *man = "QBBNN"; *man;) {
      const int square = 56 * black + random_below(random, 8);
      if (sketch.squares[square] == '1') sketch.squares[square] = coloured(*man++, black);
    }
    memset(sketch.squares + (black ? 48 : 8), coloured('P', black), 8);
  }
  return sketch;
}

// A pawn that has just made a double step, with one or two of the mover's beside it.
static void place_en_passant(Random *random, Sketch *sketch) {
  const int file = random_below(random, 8), square = (sketch->black ? 24 : 32) + file;
  place(sketch, square, coloured('P', !sketch->black));
  if (file > 0 && random_below(random, 3)) place(sketch, square - 1, coloured('P', sketch->black));
  if (file < 7 && random_below(random, 3)) place(sketch, square + 1, coloured('P', sketch->black));
  sketch->en_passant[0] = (char)('a' + file);
  sketch->en_passant[1] = sketch->black ? '3' : '6';
}

// A man of either side next to a king's line, and an enemy slider further along it.
static void place_pin(Random *random, Sketch *sketch, bool black) {
  const char *const king = memchr(sketch->squares, coloured('K', black), 64);
  const int files = random_below(random, 3) - 1, ranks = random_below(random, 3) - 1;
  if (!king) return;
  int file = (int)(king - sketch->squares) % 8, rank = (int)(king - sketch->squares) / 8;
  for (int i = 0; i < 2; i++) {
    const int distance = 1 + random_below(random, 3);
    file += files * distance;
    rank += ranks * distance;
    if (file < 0 || file > 7 || rank < 0 || rank > 7) return;
    const char *const sliders = files && ranks ? "BQ" : "RQ";
    if (i == 0)
      place(sketch, rank * 8 + file,
            coloured("PPNBRQ"[random_below(random, 6)], random_below(random, 4) ? black : !black));
    else
      place(sketch, rank * 8 + file, coloured(sliders[random_below(random, 2)], !black));
  }
}

static Sketch placed_sketch(Random *random) {
  Sketch sketch = empty_sketch();
  sketch.black = random_below(random, 2);
  sketch.clock = random_below(random, 100);
  for (int black = 0; black < 2; black++) {
    if (random_below(random, 2))
      place_castlers(random, &sketch, black, random_below(random, 2) ? 4 : random_below(random, 8));
    else
      place(&sketch, random_below(random, 64), coloured('K', black));
  }
  if (random_below(random, 3) == 0) place_en_passant(random, &sketch);
  for (int i = random_below(random, 6); i > 0; i--) place_pin(random, &sketch, i % 2);
  // Pawns on ranks 2 and 7 make for double steps and promotions.
  for (int i = random_below(random, 8); i > 0; i--) {
    const int rank = random_below(random, 2) ? 1 : 6;
    const int file = random_below(random, 8);
    place(&sketch, rank * 8 + file, coloured('P', random_below(random, 4) ? rank == 6 : rank == 1));
  }
  static const char *const armies[] = {"PPPPPPNBRQ", "PPNNBBRRQQ", "PNNNNNNNRQ"};
  const char *const army = armies[random_below(random, 3)];
  for (int i = random_below(random, 1 + random_below(random, 40)); i > 0; i--) {
    const int square = random_below(random, 64);
    place(&sketch, square, coloured(army[random_below(random, 10)], i % 2));
  }
  return sketch;
}

// Castles when it can, half the time, and sometimes takes a move back so that positions repeat.
static rk_status play_randomly(Random *random, rk_game *game, int plies, rk_message *message) {
  const int backtracking = random_below(random, 4) ? 0 : 70; // per cent
  rk_status status = RK_OK;
  for (int ply = 0; status == RK_OK && ply < plies; ply++) {
    rk_move moves[MAX_LEGAL_MOVES];
    const int count = game_moves(game, moves);
    if (count == 0) break;
    rk_move choice = moves[random_below(random, count)];
    const rk_move earlier = game->length >= 2 ? game->moves[game->length - 2] : 0;
    const rk_move back = destination_of(earlier) | origin_of(earlier) << 6;
    for (int i = 0; i < count; i++) {
      if (moves[i] == back && random_below(random, 100) < backtracking) choice = back;
      if (castles(&game->last, moves[i]) && random_below(random, 2)) choice = moves[i];
    }
    status = push_move(game, choice, message);
  }
  return status;
}

static rk_status random_game(Random *random, GameKinds kind, rk_game **game, rk_message *message) {
  rk_status status = RK_BAD_INPUT;
  if (kind == GAMES_PLAYED) status = rk_game_parse("startpos", false, game, message);
  while (status == RK_BAD_INPUT) {
    const Sketch sketch = kind == GAMES_CHESS960 ? chess960_sketch(random) : placed_sketch(random);
    status = parse_sketch(&sketch, game, message);
  }
  if (status != RK_OK) return status;
  const int plies = kind == GAMES_PLACED ? random_below(random, 8) / 6 : random_below(random, 120);
  return play_randomly(random, *game, plies, message);
}

rk_status random_games(uint64_t seed, GameKinds kinds, size_t count, Games *games,
                       rk_message *message) {
  *games = (Games){(rk_game **)calloc(count + 1, sizeof(rk_game *))};
  rk_status status = games->games ? RK_OK : out_of_memory(message);
  Random seeds = {seed};
  for (unsigned kind = GAMES_PLACED; status == RK_OK && games->count < count; games->count++) {
    do kind = kind == GAMES_PLACED ? GAMES_PLAYED : kind << 1;
    while (!(kind & kinds));
    Random random = {random_next(&seeds)};
    status = random_game(&random, (GameKinds)kind, &games->games[games->count], message);
  }
  return status;
}

void free_games(Games games) {
  for (size_t i = 0; i < games.count; i++) rk_game_free(games.games[i]);
  free((void *)games.games);
}

char *game_line(const rk_game *game) {
  char *const line = malloc(RK_FEN_SIZE + sizeof " moves" + game->length * RK_MOVE_TEXT_SIZE);
  if (!line) return NULL;
  write_fen(&game->start, true, line);
  char *next = strchr(line, '\0');
  if (game->length > 0) next = stpcpy(next, " moves");
  // King-takes-rook is read in any game, and needs no position to be written.
  const rk_game spelling = {.chess960 = true};
  for (size_t i = 0; i < game->length; i++) {
    *next++ = ' ';
    rk_move_text(&spelling, game->moves[i], next);
    next = strchr(next, '\0');
  }
  return line;
}

#include "src/diff/placement.h"

#include "offload/chess/convert.h"
#include "offload/chess/generate.h"
#include "src/chess/fen.h"

// Every draw is a statement of its own, so that a seed means the same to every compiler.
typedef struct {
  Random *random;
  Position p;
} Sketch;

static int draw(Sketch *s, int limit) { return random_below(s->random, limit); }

static Man draw_man(Sketch *s, const char *letters) {
  return (Man)(strchr(man_letters, letters[draw(s, (int)strlen(letters))]) - man_letters);
}

static Bitboard kings_of(const Position *p, bool black) {
  return p->men[MAN_KING] & p->side[black];
}

// False if the square is taken, or is no place for a pawn.
static bool place(Sketch *s, Square square, Man man, bool black) {
  const Bitboard barred = man == MAN_PAWN ? RANK(1) | RANK(8) : 0;
  if (has(s->p.side[0] | s->p.side[1] | barred, square)) return false;
  s->p.side[black] |= bit(square);
  s->p.men[man] |= bit(square);
  return true;
}

// Those of a side that has none yet.
static void place_kings(Sketch *s) {
  for (int black = 0; black < 2; black++)
    while (!kings_of(&s->p, black)) place(s, draw(s, 64), MAN_KING, black);
}

static void place_army(Sketch *s, const char *letters, int count) {
  for (int i = 0; i < count; i++) {
    const Man man = draw_man(s, letters);
    place(s, draw(s, 64), man, i % 2);
  }
}

// Puts a king on its home rank, with a castling rook on each side where there is room.
static void place_castlers(Sketch *s, bool black, int king, bool corners) {
  const int home = black ? 56 : 0;
  place(s, home + king, MAN_KING, black);
  for (int kingside = 0; kingside < 2; kingside++) {
    const int room = kingside ? 7 - king : king, inset = corners ? 0 : draw(s, room);
    const Square rook = home + (kingside ? 7 - inset : inset);
    if (room > 0 && place(s, rook, MAN_ROOK, black)) s->p.castling |= bit(rook);
  }
}

static void place_any_castlers(Sketch *s, bool black) {
  const bool usual = draw(s, 2);
  place_castlers(s, black, usual ? 4 : draw(s, 8), usual);
}

static void place_chess960(Sketch *s) {
  for (int black = 0; black < 2; black++) {
    place_castlers(s, black, 1 + draw(s, 6), false);
    const Man rest[] = {MAN_QUEEN, MAN_BISHOP, MAN_BISHOP, MAN_KNIGHT, MAN_KNIGHT};
    for (int i = 0; i < 5;) i += place(s, 56 * black + draw(s, 8), rest[i], black);
    for (int file = 0; file < 8; file++) place(s, (black ? 48 : 8) + file, MAN_PAWN, black);
  }
}

typedef struct {
  int files, ranks;
} Direction;

static Direction draw_direction(Sketch *s) {
  const int index = (5 + draw(s, 8)) % 9;
  return (Direction){index % 3 - 1, index / 3 - 1};
}

// A square a few steps along a line, or -1 past the edge.
static Square along(Sketch *s, Square from, Direction d) {
  const int distance = 1 + draw(s, 3);
  const int file = from % 8 + d.files * distance, rank = from / 8 + d.ranks * distance;
  return from < 0 || file < 0 || file > 7 || rank < 0 || rank > 7 ? -1 : rank * 8 + file;
}

static void place_slider(Sketch *s, Square from, Direction d, bool black) {
  const Square square = along(s, from, d);
  if (square >= 0) place(s, square, draw_man(s, d.files && d.ranks ? "BQ" : "RQ"), black);
}

// Men of either side on a king's lines, with enemy sliders behind them.
static void place_pins(Sketch *s, int count) {
  for (int i = 0; i < count; i++) {
    const bool black = s->p.black_to_move ^ (i % 3 == 2);
    const Direction d = draw_direction(s);
    const Square shield = along(s, lowest_bit(kings_of(&s->p, black)), d);
    const Man man = draw_man(s, "PPNBRQ");
    if (shield >= 0) place(s, shield, man, draw(s, 4) ? black : !black);
    place_slider(s, shield, d, !black);
  }
}

// A pawn that has just made a double step, with the mover's beside it. Often a king and an enemy
// slider face each other across one of the squares that the capture changes.
static void place_en_passant(Sketch *s) {
  const bool black = s->p.black_to_move;
  const Square pawn = (black ? 24 : 32) + draw(s, 8), mark = pawn + (black ? -8 : 8);
  const int side = pawn % 8 == 0 ? 1 : pawn % 8 == 7 ? -1 : 2 * draw(s, 2) - 1;
  place(s, pawn, MAN_PAWN, !black);
  place(s, pawn + side, MAN_PAWN, black);
  if ((pawn - side) / 8 == pawn / 8 && draw(s, 3) == 0) place(s, pawn - side, MAN_PAWN, black);
  s->p.en_passant = bit(mark);

  const Square middle = (Square[]){pawn, pawn + side, mark}[draw(s, 3)];
  const Direction d = draw(s, 3) ? draw_direction(s) : (Direction){side, 0};
  const bool whose = draw(s, 4) ? black : !black;
  const Square king = along(s, middle, d);
  if (king >= 0 && !kings_of(&s->p, whose)) place(s, king, MAN_KING, whose);
  place_slider(s, middle, (Direction){-d.files, -d.ranks}, !whose);
}

// Pawns on ranks 2 and 7, mostly about to promote, with pieces to take on the rank beyond.
static void place_promotions(Sketch *s, int count) {
  for (int i = 0; i < count; i++) {
    const bool low = draw(s, 2), black = draw(s, 4) ? low : !low;
    place(s, (low ? 8 : 48) + draw(s, 8), MAN_PAWN, black);
    const Man man = draw_man(s, "NBRQ");
    if (draw(s, 2)) place(s, (low ? 0 : 56) + draw(s, 8), man, !black);
  }
}

static void place_men(Sketch *s, GameKinds kind) {
  const bool mixed = kind == GAMES_PLACED;
  s->p.black_to_move = draw(s, 2);
  s->p.clock = draw(s, 100);
  for (int black = 0; black < 2; black++)
    if (kind == GAMES_CASTLING || ((mixed || kind == GAMES_PROMOTION) && draw(s, 2)))
      place_any_castlers(s, black);
  if (kind == GAMES_EN_PASSANT || (mixed && draw(s, 3) == 0)) place_en_passant(s);
  place_kings(s);
  if (kind == GAMES_PINS || mixed) place_pins(s, mixed ? draw(s, 6) : 3 + draw(s, 9));
  if (kind == GAMES_PROMOTION || mixed) place_promotions(s, 1 + draw(s, 7));

  static const char *const armies[] = {"PPPPPPNBRQ", "PPNNBBRRQQ", "PNNNNNNNRQ", "BRQQQ"};
  const char *const army = armies[draw(s, mixed ? 4 : 2)];
  if (kind == GAMES_ENDINGS)
    place_army(s, "PPPPN", 2 + draw(s, 3));
  else
    place_army(s, army, draw(s, mixed ? 1 + draw(s, 40) : 10));
}

// Goes back to before the double step, so that the move which makes the square is tried too.
static void retract_double_step(Position *p) {
  const Bitboard both = p->en_passant << 8 | p->en_passant >> 8;
  p->black_to_move = !p->black_to_move;
  p->side[p->black_to_move] ^= both;
  p->men[MAN_PAWN] ^= both;
  p->en_passant = 0;
}

Position random_placement(Random *random, GameKinds kind) {
  for (;;) {
    Sketch sketch = {random, {.move_number = 1}};
    if (kind == GAMES_CHESS960)
      place_chess960(&sketch);
    else
      place_men(&sketch, kind);
    if (!settle(&sketch.p)) continue;
    if (!sketch.p.en_passant || draw(&sketch, 2)) return sketch.p;
    retract_double_step(&sketch.p);
    if (settle(&sketch.p)) return sketch.p;
  }
}

bool settle(Position *p) {
  Bitboard rights = 0;
  for (int black = 0; black < 2; black++) {
    const Bitboard king = kings_of(p, black), home = black ? RANK(8) : RANK(1);
    if (count_bits(king) != 1) return false;
    if (king & home) rights |= p->men[MAN_ROOK] & p->side[black] & home;
  }
  p->castling &= rights;
  const bool black = p->black_to_move;
  const Bitboard mark = p->en_passant, behind = black ? mark >> 8 : mark << 8;
  if (!((black ? mark << 8 : mark >> 8) & p->men[MAN_PAWN] & p->side[!black]) ||
      (mark | behind) & (p->side[0] | p->side[1]))
    p->en_passant = 0;
  const Board waiting = turn_board(board_of(p));
  return !(p->men[MAN_PAWN] & (RANK(1) | RANK(8))) && !in_check(waiting);
}

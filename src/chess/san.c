#include "src/chess/san.h"

#include <ctype.h>

#include "offload/chess/convert.h"
#include "offload/chess/generate.h"

// What the text says of a move. -1 stands for what it leaves open.
typedef struct {
  int man, file, rank, destination, promotion;
  int wing; // 1 for castling kingside, -1 for queenside
} Pattern;

static int man_named(char letter) {
  const char *const found = letter ? strchr(man_letters, letter) : NULL;
  return found ? (int)(found - man_letters) : -1;
}

static bool is_file(char letter) { return letter >= 'a' && letter <= 'h'; }
static bool is_rank(char letter) { return letter >= '1' && letter <= '8'; }

static bool parse_pattern(Word word, Pattern *pattern) {
  char text[8] = "";
  size_t length = 0;
  for (size_t i = 0; i < word.length; i++) {
    const unsigned char letter = word.text[i];
    if (letter == 'e' && word.length - i >= 4 && strncmp(word.text + i, "e.p.", 4) == 0) break;
    if (letter > '~' && length == 0) return false; // a figurine would turn into a pawn's move
    if (!isalnum(letter) || letter == 'x') continue;
    if (length == sizeof text - 1) return false;
    text[length++] = (char)(letter == '0' || letter == 'o' ? 'O' : letter);
  }
  *pattern = (Pattern){.man = -1, .file = -1, .rank = -1};
  pattern->wing = strcmp(text, "OO") == 0 ? 1 : strcmp(text, "OOO") == 0 ? -1 : 0;
  if (pattern->wing) return true;

  if (length > 2 && !is_rank(text[length - 1]))
    pattern->promotion = man_named((char)toupper(text[--length]));
  if (length < 2 || !is_file(text[length - 2]) || !is_rank(text[length - 1])) return false;
  length -= 2;
  pattern->destination = text[length] - 'a' + 8 * (text[length + 1] - '1');

  size_t at = 0;
  if (at < length && man_named(text[at]) >= 0) pattern->man = man_named(text[at++]);
  if (at < length && is_file(text[at])) pattern->file = text[at++] - 'a';
  if (at < length && is_rank(text[at])) pattern->rank = text[at++] - '1';
  if (pattern->man < 0 && (pattern->file < 0 || pattern->rank < 0)) pattern->man = MAN_PAWN;
  if (pattern->man == MAN_PAWN && pattern->file < 0) pattern->file = pattern->destination % 8;
  return at == length;
}

static bool matches(const Position *position, Pattern pattern, rk_move move) {
  const int from = origin_of(move), to = destination_of(move);
  if (castles(position, move) || pattern.wing)
    return castles(position, move) && pattern.wing == (to > from ? 1 : -1);
  return to == pattern.destination && promotion_of(move) == pattern.promotion &&
         (pattern.man < 0 || position->men[pattern.man] >> from & 1) &&
         (pattern.file < 0 || pattern.file == from % 8) &&
         (pattern.rank < 0 || pattern.rank == from / 8);
}

rk_status play_san(rk_game *game, Word word, rk_message *message) {
  const char *fault = "is not a move in English algebraic notation";
  Pattern pattern;
  if (word_is(word, "--") || word_is(word, "Z0") || word_is(word, "0000")) {
    fault = "is a null move";
  } else if (parse_pattern(word, &pattern)) {
    rk_move moves[RK_MAX_MOVES], found = 0;
    int candidates = 0;
    for (int i = game_moves(game, moves); i-- > 0;) {
      if (!matches(&game->last, pattern, moves[i])) continue;
      found = moves[i];
      candidates++;
    }
    if (candidates == 1) return push_move(game, found, message);
    fault = candidates ? "is ambiguous" : "is illegal";
  }
  return failure(message, RK_BAD_INPUT, "move %d%s '%s' %s", game->last.move_number,
                 game->last.black_to_move ? "..." : ".", SHOW(word), fault);
}

// The other pieces of a move's kind that may also go to its destination, as the mover sees them.
static Bitboard rivals_of(Board b, Man man, Move move) {
  const Bitboard others = men_of(b, man) & b.ours & ~bit(move_from(move));
  Bitboard rivals = 0;
  for (Bitboard rest = others & piece_attacks(move_kind(move), move_to(move), all_men(b)); rest;) {
    const Square from = take_bit(&rest);
    if (!in_check(turn_board(play(b, make_move(from, move_to(move), move_kind(move))))))
      rivals |= bit(from);
  }
  return rivals;
}

static char *write_origin(const Position *position, Board b, rk_move move, Move seen, char *text) {
  const int from = origin_of(move);
  if (has(position->men[MAN_PAWN], from)) {
    if (is_capture(b, seen)) *text++ = (char)('a' + from % 8);
    return text;
  }
  Man man = MAN_KNIGHT;
  while (!has(position->men[man], from)) man++;
  *text++ = man_letters[man];
  const Bitboard rivals = seen_by(position->black_to_move, rivals_of(b, man, seen));
  const bool same_file = rivals & FILE_A << from % 8, same_rank = rivals & RANK(from / 8 + 1);
  if (rivals && (!same_file || same_rank)) *text++ = (char)('a' + from % 8);
  if (same_file) *text++ = (char)('1' + from / 8);
  return text;
}

char *write_san(const Position *position, rk_move move, char text[RK_SAN_SIZE]) {
  const Board b = board_of(position);
  const Move seen = board_move(b, position->black_to_move, move);
  const int to = destination_of(move);
  if (is_castling(seen)) {
    text = stpcpy(text, to > origin_of(move) ? "O-O" : "O-O-O");
  } else {
    text = write_origin(position, b, move, seen, text);
    if (is_capture(b, seen)) *text++ = 'x';
    *text++ = (char)('a' + to % 8);
    *text++ = (char)('1' + to / 8);
    if (promotion_of(move)) {
      *text++ = '=';
      *text++ = man_letters[promotion_of(move)];
    }
  }
  const Board after = play(b, seen);
  if (in_check(after)) *text++ = count_moves(after) ? '+' : '#';
  *text = '\0';
  return text;
}

void rk_move_san(const rk_game *game, rk_move move, char text[RK_SAN_SIZE]) {
  write_san(&game->last, move, text);
}

void rk_line_text(const rk_game *game, const rk_move *moves, size_t count, rk_notation notation,
                  char *text) {
  rk_game line = {.last = game->last, .chess960 = game->chess960};
  *text = '\0';
  for (size_t i = 0; i < count; i++) {
    if (i > 0) *text++ = ' ';
    (notation == RK_NOTATION_SAN ? rk_move_san : rk_move_text)(&line, moves[i], text);
    text += strlen(text);
    play_in_position(&line.last, moves[i]);
  }
}

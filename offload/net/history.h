// Replays a game, and selects the history positions that Lc0's input planes show.
#pragma once

#include "offload/chess/convert.h"
#include "offload/net/planes.h"

INLINE GamePosition position_after(const GamePosition *before, Move move) {
  const bool resets = resets_clock(before->board, move);
  return (GamePosition){play(before->board, move), before,
                        (uint16_t)(resets ? 0 : before->clock + 1),
                        (uint16_t)(resets ? 0 : before->reversible_plies + 1), !before->black};
}

// Writes the game's length + 1 positions to `replayed`. It leaves `repeated` at 0.
INLINE void replay(const GameRecord *game, const rk_move *moves, GamePosition *replayed) {
  GamePosition now = replayed[0] =
      (GamePosition){game->start, .clock = (uint16_t)game->clock, .black = game->black};
  for (uint32_t i = 0; i < game->length; i++) {
    now = position_after(&now, board_move(now.board, now.black, moves[i]));
    now.previous = &replayed[i];
    replayed[i + 1] = now;
  }
}

// Whether a position has occurred before. It must be in an array that `replay` filled.
INLINE bool repeats_in_replay(const GamePosition *position) {
  for (int back = 4; back <= position->reversible_plies; back += 2)
    if (same_board(position[-back].board, position->board)) return true;
  return false;
}

// The same answer, for a position whose `repeated` has been set.
INLINE bool has_repeated_flag(const GamePosition *position) { return position->repeated; }

INLINE bool keeps_only_repeats(int format) { return format % 128 == 5; }

INLINE Board standard_start(void) {
  return (Board){0xffff, 0x7e0000000000007e, 0x9900000000000099, 0xd3ff00000000ffd3};
}

INLINE bool is_standard_start(const GamePosition *position) {
  return !position->black && same_board(position->board, standard_start());
}

// The position before the double push that left an en passant square.
INLINE Board undo_double_step(Board b) {
  const Bitboard ep_square = en_passant_square(b);
  b.other ^= ep_square << 8 | ep_square >> 8;
  b.ours ^= ep_square;
  return b;
}

// Lc0's history fill: whether to make up the position `before` plies before the game's start.
INLINE bool fills(const GamePosition *start, int format, rk_history fill, int before) {
  if (keeps_only_repeats(format)) return false;
  if (fill == RK_HISTORY_NO) return before == 1 && en_passant_square(start->board);
  return fill == RK_HISTORY_ALWAYS || !is_standard_start(start);
}

INLINE int transform_of(Board b, int format) {
  return is_canonical(format) ? canonical_transform(b) : 0;
}

// Walks back from `last`, and fills the history slots by the rules of the input format.
// `is_repeated` is a compile-time constant, so the call is inlined.
INLINE void write_history(const GamePosition *last, int format, rk_history fill,
                          bool (*is_repeated)(const GamePosition *), History *history) {
  const Board now = last->board;
  const GamePosition *at = last;
  uint32_t repeats = 0;
  int slot = 0;
  for (int before = 0; slot < HISTORY_SLOTS;) {
    const GamePosition then = *at;
    const bool newest = at == last && before == 0;
    const Board own = before > 0 ? undo_double_step(then.board) : then.board;
    const Board oriented = then.black != last->black ? flip_board(own) : own;
    if (is_canonical(format) && !newest &&
        (castling_rooks(oriented) != castling_rooks(now) || en_passant_square(then.board)))
      break;
    if (before > 0 && !fills(&then, format, fill, before)) break;
    const bool repeated = is_repeated(at);
    if (repeated || newest || !keeps_only_repeats(format)) {
      repeats |= (uint32_t)repeated << slot;
      history->slots[slot++] = oriented;
    }
    if (is_canonical(format) && then.clock == 0) break;
    if (then.previous)
      at = then.previous;
    else
      before++;
  }
  while (slot < HISTORY_SLOTS) history->slots[slot++] = (Board){0};
  history->repeated = repeats;
  history->clock = (float)last->clock / (format <= 3 ? 1.0F : 100.0F);
  history->transform = transform_of(now, format);
  history->black = last->black;
}

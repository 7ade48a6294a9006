// A game's positions, and the history that a network sees of them.
#pragma once

#include "offload/chess/convert.h"
#include "offload/net/planes.h"

INLINE Moment moment_after(const Moment *before, Move move) {
  const bool resets = resets_clock(before->board, move);
  return (Moment){play(before->board, move), before, (uint16_t)(resets ? 0 : before->clock + 1),
                  (uint16_t)(resets ? 0 : before->span + 1), !before->black};
}

// Fills `trail`, one moment a move and one more. None is marked as repeated.
INLINE void replay(const GameRecord *game, const rk_move *moves, Moment *trail) {
  Moment now = trail[0] =
      (Moment){game->start, .clock = (uint16_t)game->clock, .black = game->black};
  for (uint32_t i = 0; i < game->length; i++) {
    now = moment_after(&now, board_move(now.board, now.black, moves[i]));
    now.previous = &trail[i];
    trail[i + 1] = now;
  }
}

// For a moment of a trail.
INLINE bool repeats_in_trail(const Moment *moment) {
  for (int back = 4; back <= moment->span; back += 2)
    if (same_board(moment[-back].board, moment->board)) return true;
  return false;
}

INLINE bool keeps_only_repeats(int format) { return format % 128 == 5; }

INLINE bool is_standard_start(const Moment *moment) {
  const Board start = {0xffff, 0x7e0000000000007e, 0x9900000000000099, 0xd3ff00000000ffd3};
  return !moment->black && same_board(moment->board, start);
}

// The position before the double step that left an en passant mark.
INLINE Board undo_double_step(Board b) {
  const Bitboard mark = en_passant_mark(b);
  b.other ^= mark << 8 | mark >> 8;
  b.ours ^= mark;
  return b;
}

// Whether a slot is filled that lies `before` plies before the game's start.
INLINE bool fills(const Moment *start, int format, rk_history fill, int before) {
  if (keeps_only_repeats(format)) return false;
  if (fill == RK_HISTORY_NO) return before == 1 && en_passant_mark(start->board);
  return fill == RK_HISTORY_ALWAYS || !is_standard_start(start);
}

INLINE int transform_of(Board b, int format) {
  return is_canonical(format) ? canonical_transform(b) : 0;
}

// `is_repeated` is a constant, so the call is inline.
INLINE void write_history(const Moment *last, int format, rk_history fill,
                          bool (*is_repeated)(const Moment *), History *history) {
  const Board now = last->board;
  const Moment *at = last;
  uint32_t repeats = 0;
  int slot = 0;
  for (int before = 0; slot < HISTORY_SLOTS;) {
    const Moment then = *at;
    const bool newest = at == last && before == 0;
    const Board own = before > 0 ? undo_double_step(then.board) : then.board;
    const Board seen = then.black != last->black ? turn_board(own) : own;
    if (is_canonical(format) && !newest &&
        (castling_rooks(seen) != castling_rooks(now) || en_passant_mark(then.board)))
      break;
    if (before > 0 && !fills(&then, format, fill, before)) break;
    const bool repeated = is_repeated(at);
    if (repeated || newest || !keeps_only_repeats(format)) {
      repeats |= (uint32_t)repeated << slot;
      history->slots[slot++] = seen;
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

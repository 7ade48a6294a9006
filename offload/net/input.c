// From games to Lc0's input planes, in each of its formats.
#include "offload/chess/generate.h"
#include "offload/net/planes.h"
#include "offload/platform/lanes.h"

INLINE bool keeps_only_repeats(int format) { return format % 128 == 5; }

INLINE bool is_standard_start(const GameRecord *game) {
  const Board start = {0xffff, 0x7e0000000000007e, 0x9900000000000099, 0xd3ff00000000ffd3};
  return !game->black && same_board(game->start, start);
}

// The position before the double step that left an en passant mark.
INLINE Board undo_double_step(Board b) {
  const Bitboard mark = en_passant_mark(b);
  b.other ^= mark << 8 | mark >> 8;
  b.ours ^= mark;
  return b;
}

INLINE void replay(const GameRecord *game, const rk_move *moves, Moment *trail) {
  Moment now = trail[0] = (Moment){game->start, game->clock};
  for (uint32_t i = 0; i < game->length; i++) {
    const Move move = board_move(now.board, game->black != i % 2, moves[i]);
    now = trail[i + 1] =
        (Moment){play(now.board, move), resets_clock(now.board, move) ? 0 : now.clock + 1};
  }
}

INLINE bool is_repeated(const Moment *trail, int number) {
  const Moment now = trail[number];
  for (int earlier = number - 4; earlier >= 0 && number - earlier <= (int)now.clock; earlier -= 2)
    if (same_board(trail[earlier].board, now.board)) return true;
  return false;
}

// Whether a slot is filled from before the game's start. `number` is negative.
INLINE bool fills(const GameRecord *game, int format, rk_history fill, int number) {
  if (keeps_only_repeats(format)) return false;
  if (fill == RK_HISTORY_NO) return number == -1 && en_passant_mark(game->start);
  return fill == RK_HISTORY_ALWAYS || !is_standard_start(game);
}

INLINE void write_history(const GameRecord *game, const Moment *trail, int format, rk_history fill,
                          History *history) {
  const int last = (int)game->length;
  const Board now = trail[last].board;
  uint32_t repeats = 0;
  int slot = 0;
  for (int number = last; slot < HISTORY_SLOTS; number--) {
    const int kept = number < 0 ? 0 : number;
    const Moment then = trail[kept];
    const Board own = number < 0 ? undo_double_step(then.board) : then.board;
    const Board seen = (last - kept) % 2 ? turn_board(own) : own;
    if (is_canonical(format) && number != last &&
        (castling_rooks(seen) != castling_rooks(now) || en_passant_mark(then.board)))
      break;
    if (number < 0 && !fills(game, format, fill, number)) break;
    const bool repeated = is_repeated(trail, kept);
    if (repeated || number == last || !keeps_only_repeats(format)) {
      repeats |= (uint32_t)repeated << slot;
      history->slots[slot++] = seen;
    }
    if (is_canonical(format) && then.clock == 0) break;
  }
  while (slot < HISTORY_SLOTS) history->slots[slot++] = (Board){0};
  history->repeated = repeats;
  history->clock = (float)trail[last].clock / (format <= 3 ? 1.0F : 100.0F);
  history->transform = is_canonical(format) ? canonical_transform(now) : 0;
  history->black = game->black != last % 2;
}

void replay_games(const Device *device, const GameRecord *games, const rk_move *moves,
                  uint32_t count, int format, rk_history fill, Moment *trail, History *histories,
                  MoveLists lists) {
  TIMED_KERNEL(device);
  // The work is serial, so it is spread thin: a warp has one kind of job, for two games.
  enum { WARP_GAMES = 2, JOBS = 8, GAMES = JOBS / 2 * WARP_GAMES };
  uint16_t *const legal = lists.moves;
  Span *const spans = lists.spans;
  uint32_t *const used = lists.used;
  const uint32_t blocks = (count + GAMES - 1) / GAMES;
#pragma omp target teams distribute LAUNCH(device, blocks, 2)                                      \
    is_device_ptr(games, moves, trail, histories, legal, spans, used)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(TEAM_THREADS)
    for (int job = warp_index(); job < JOBS; job += WARPS) {
      for (int game = lane_index(); game < WARP_GAMES; game += LANES) {
        const uint32_t i = block * GAMES + job / 2 * WARP_GAMES + game;
        if (i >= count) break;
        const GameRecord record = games[i];
        if (job % 2 == 0) {
          Moment *const own = trail + record.first_move + i;
          replay(&record, moves + record.first_move, own);
          write_history(&record, own, format, fill, &histories[i]);
        } else {
          const uint32_t found = list_moves(record.last, legal + (size_t)i * MAX_MOVES);
          spans[i] = (Span){atomic_add_32(used, found), found};
        }
      }
    }
  }
}

typedef Bitboard Masks[MOST_PLANES];

// A team takes one position.
INLINE void write_position(const History *history, int format, int planes, int width, size_t first,
                           bool half, void *output, Masks masks) {
  for (int plane = team_thread(); plane < width; plane += TEAM_THREADS)
    masks[plane] = plane < planes ? plane_mask(history, format, plane) : 0;
  team_barrier();
  enum { RANK = 8 };
  const int runs = width / RUN;
  for (int item = team_thread(); item < runs * 64 / RANK; item += TEAM_THREADS) {
    const PlaneRun run = plane_run(history, masks, item % runs * RUN);
    for (int square = item / runs * RANK, i = 0; i < RANK; i++, square++)
      store_run(output, first + (square * width + run.plane), half, planes_at(&run, square, true));
  }
}

void write_planes(const Device *device, const History *histories, uint32_t count, int format,
                  int planes, int width, bool half, void *output) {
  TIMED_KERNEL(device);
#pragma omp target teams distribute LAUNCH(device, count, 4) is_device_ptr(histories, output)
  for (uint32_t i = 0; i < count; i++) {
    TEAM_VARIABLE(Masks, masks)
#pragma omp parallel num_threads(TEAM_THREADS)
    write_position(&histories[i], format, planes, width, (size_t)i * 64 * width, half, output,
                   masks);
  }
}

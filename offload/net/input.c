// From games to Lc0's classical input planes.
#include "offload/chess/convert.h"
#include "offload/net/kernels.h"
#include "offload/platform/numbers.h"
#include "offload/platform/team.h"

// A position on the way through a game.
typedef struct {
  Board board;
  uint32_t number, clock;
  bool black;
} Replay;

INLINE void advance(Replay *replay, const rk_move *moves) {
  const Move move = board_move(replay->board, replay->black, moves[replay->number]);
  *replay = (Replay){play(replay->board, move), replay->number + 1,
                     resets_clock(replay->board, move) ? 0 : replay->clock + 1, !replay->black};
}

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

// Slot k holds the position k plies back, as its own mover sees it; odd slots are turned last.
INLINE void replay_game(const GameRecord *game, const rk_move *moves, rk_history fill,
                        History *history, Board *last) {
  const uint32_t length = game->length;
  // No position in a slot can repeat one from before `anchor`.
  Replay replay = {game->start, 0, game->clock, game->black}, anchor = replay;
  for (;; advance(&replay, moves)) {
    const uint32_t back = length - replay.number;
    if (back < HISTORY_SLOTS) history->slots[back] = replay.board;
    if (back >= HISTORY_SLOTS - 1 && replay.number > 0 && replay.clock == 0) anchor = replay;
    if (back == 0) break;
  }
  *last = replay.board;
  history->clock = replay.clock;
  history->black = replay.black;

  uint32_t repeated = 0;
  for (; anchor.number + 4 <= length; advance(&anchor, moves)) {
    const uint32_t back = length - anchor.number;
    for (uint32_t slot = back % 2; slot < HISTORY_SLOTS && slot < back; slot += 2)
      repeated |= (uint32_t)same_board(history->slots[slot], anchor.board) << slot;
  }
  history->repeated = repeated;

  const bool fills =
      fill == RK_HISTORY_ALWAYS || (fill == RK_HISTORY_FEN_ONLY && !is_standard_start(game));
  for (uint32_t slot = 1; slot < HISTORY_SLOTS; slot++) {
    Board b = {0};
    if (slot <= length)
      b = history->slots[slot];
    else if (fills || (slot == length + 1 && en_passant_mark(game->start)))
      b = undo_double_step(game->start);
    history->slots[slot] = (slot <= length ? slot : length) % 2 ? turn_board(b) : b;
  }
}

void replay_games(const Device *device, const GameRecord *games, const rk_move *moves,
                  uint32_t count, rk_history fill, History *histories, Board *boards) {
  const uint32_t blocks = block_count(count);
#pragma omp target teams distribute LAUNCH(device, blocks, 4)                                      \
    is_device_ptr(games, moves, histories, boards)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(TEAM_THREADS)
    for (int item = team_thread(); item < block_length(block, count); item += TEAM_THREADS) {
      const uint32_t i = block * BLOCK_ITEMS + item;
      replay_game(&games[i], moves + games[i].first_move, fill, &histories[i], &boards[i]);
    }
  }
}

enum {
  SLOT_PLANES = 13,
  CASTLING_PLANE = 104, // four: our queenside and kingside, then theirs
  COLOUR_PLANE = 108,
  CLOCK_PLANE = 109,
  ONES_PLANE = 111,
};

INLINE Bitboard everywhere_if(bool condition) { return condition ? ~(Bitboard)0 : 0; }

// The squares where a plane is not zero.
INLINE Bitboard plane_mask(const History *history, int plane) {
  if (plane < CASTLING_PLANE) {
    const int slot = plane / SLOT_PLANES, index = plane % SLOT_PLANES;
    if (index == 2 * MAN_COUNT) return everywhere_if(history->repeated >> slot & 1);
    const Board b = history->slots[slot];
    return men_of(b, (Man)(index % MAN_COUNT)) & (index < MAN_COUNT ? b.ours : ~b.ours);
  }
  if (plane < COLOUR_PLANE) {
    const Board b = history->slots[0];
    const Bitboard side = plane < CASTLING_PLANE + 2 ? b.ours : ~b.ours;
    const Bitboard below_king = (kings(b) & side) - 1;
    return everywhere_if(castling_rooks(b) & side & (plane % 2 ? ~below_king : below_king));
  }
  return everywhere_if(plane == CLOCK_PLANE || plane == ONES_PLANE ||
                       (plane == COLOUR_PLANE && history->black));
}

typedef Bitboard Masks[PADDED_PLANES];

// A team takes one position.
INLINE void write_position(const History *history, size_t first, bool half, void *planes,
                           Masks masks) {
  for (int plane = team_thread(); plane < PADDED_PLANES; plane += TEAM_THREADS)
    masks[plane] = plane_mask(history, plane);
  team_barrier();
  const float clock = (float)history->clock;
  for (int at = team_thread() * RUN; at < 64 * PADDED_PLANES; at += TEAM_THREADS * RUN) {
    const int square = at / PADDED_PLANES, plane = at % PADDED_PLANES;
    Run run = {0};
    for (int i = 0; i < RUN; i++)
      if (has(masks[plane + i], square)) run[i] = plane + i == CLOCK_PLANE ? clock : 1;
    store_run(planes, first + at, half, run);
  }
}

void write_planes(const Device *device, const History *histories, uint32_t count, bool half,
                  void *planes) {
#pragma omp target teams distribute LAUNCH(device, count, 4) is_device_ptr(histories, planes)
  for (uint32_t i = 0; i < count; i++) {
    TEAM_VARIABLE(Masks, masks)
#pragma omp parallel num_threads(TEAM_THREADS)
    write_position(&histories[i], (size_t)i * 64 * PADDED_PLANES, half, planes, masks);
  }
}

// Lc0's classical input: 8 slots of 13 planes for the game's last positions, then 8 more.
#include <stdlib.h>
#include <string.h>

#include "cpu_ref/ref.h"

static void fill_plane(float plane[64], float value) {
  for (int square = 0; square < 64; square++) plane[square] = value;
}

static bool is_standard_start(const RefBoard *board) {
  static const RefBoard start = {"RNBQKBNRPPPPPPPP................................pppppppprnbqkbnr",
                                 {{0, 7}, {56, 63}},
                                 REF_NONE,
                                 false};
  return memcmp(board, &start, sizeof start) == 0;
}

static bool is_repeated(const RefBoard *boards, long number) {
  for (long earlier = 0; earlier < number; earlier++)
    if (memcmp(&boards[earlier], &boards[number], sizeof *boards) == 0) return true;
  return false;
}

// Our men come first. Black sees the ranks reversed.
static void write_men(const RefBoard *board, bool black, float planes[][64]) {
  const char *const order = black ? "pnbrqkPNBRQK" : "PNBRQKpnbrqk";
  for (int square = 0; square < 64; square++) {
    const int rank = black ? 7 - square / 8 : square / 8;
    if (board->squares[square] != '.')
      planes[strchr(order, board->squares[square]) - order][rank * 8 + square % 8] = 1;
  }
}

static RefBoard before_double_step(RefBoard board) {
  if (board.en_passant == REF_NONE) return board;
  const int step = board.black ? 8 : -8;
  board.squares[board.en_passant - step] = board.squares[board.en_passant + step];
  board.squares[board.en_passant + step] = '.';
  return board;
}

static bool goes_before_start(const RefBoard *start, rk_history fill, long number) {
  if (fill == RK_HISTORY_NO) return number == -1 && start->en_passant != REF_NONE;
  return fill == RK_HISTORY_ALWAYS || !is_standard_start(start);
}

bool ref_planes(const rk_game *game, rk_history fill, float planes[INPUT_PLANES][64]) {
  const long last = (long)game->length;
  RefBoard *const boards = malloc((last + 1) * sizeof *boards);
  if (!boards) return false;
  boards[0] = ref_board(&game->start);
  int clock = game->start.clock;
  for (long i = 0; i < last; i++) {
    const RefMove move = ref_move(game->moves[i]);
    clock = ref_is_pawn_move(&boards[i], move) || ref_is_capture(&boards[i], move) ? 0 : clock + 1;
    boards[i + 1] = ref_play(&boards[i], move);
  }

  const bool black = boards[last].black;
  memset(planes, 0, sizeof(float[INPUT_PLANES][64]));
  for (long slot = 0; slot < 8; slot++) {
    const long number = last - slot;
    if (number < 0 && !goes_before_start(&boards[0], fill, number)) break;
    const RefBoard board = number < 0 ? before_double_step(boards[0]) : boards[number];
    write_men(&board, black, planes + 13 * slot);
    fill_plane(planes[13 * slot + 12], (float)is_repeated(boards, number));
  }
  for (int wing = 0; wing < 2; wing++) {
    fill_plane(planes[104 + wing], (float)(boards[last].castling[black][wing] != REF_NONE));
    fill_plane(planes[106 + wing], (float)(boards[last].castling[!black][wing] != REF_NONE));
  }
  fill_plane(planes[108], (float)black);
  fill_plane(planes[109], (float)clock);
  fill_plane(planes[111], 1);
  free(boards);
  return true;
}

#include "src/endgames/probe.h"

#include <stdlib.h>

#include "offload/chess/convert.h"
#include "offload/endgames/lookup.h"
#include "src/core/message.h"
#include "src/core/sized.h"
#include "src/endgames/endgames.h"

typedef struct {
  rk_endgames *endgames;
  rk_status *status;
  rk_message *message;
} Source;

// An EntryReader.
static inline int read_from_source(const void *context, Material material, uint32_t index) {
  const Source *const source = context;
  EndgameEntry entry = 0;
  *source->status = read_table_entry(source->endgames, material, index, &entry, source->message);
  return *source->status == RK_OK ? entry : NO_ENTRY;
}

static rk_status probe_board(rk_endgames *endgames, Board board, int clock, EndgameValue *value,
                             rk_message *message) {
  const int pieces = count_bits(all_pieces(board));
  if (pieces > RK_ENDGAME_MAX_PIECES)
    return failure(message, RK_BAD_INPUT, "there is no table for %d pieces: the limit is %d%s",
                   pieces, RK_ENDGAME_MAX_PIECES,
                   castling_rooks(board) ? ", with no castling rights" : "");
  if (castling_rooks(board))
    return failure(message, RK_BAD_INPUT, "the tables have no positions with castling rights");
  rk_status status = RK_OK;
  const Source source = {endgames, &status, message};
  *value = value_of_entry(find_entry(read_from_source, &source, board), clock);
  return status;
}

bool endgames_cover(const rk_endgames *endgames, const Position *position) {
  const Board board = board_of(position);
  if (!may_have_table(board)) return false;
  const Material material = placement_of(board).material;
  if (material == BARE_KINGS) return true;
  Material next[MAX_DEPENDENCIES];
  bool covered = has_table(endgames, material);
  for (int i = covered ? list_dependencies(material, next) : 0; i-- > 0;)
    covered &= has_table(endgames, next[i]);
  return covered;
}

rk_status probe_endgame(rk_endgames *endgames, const Position *position, EndgameValue *value,
                        rk_message *message) {
  return probe_board(endgames, board_of(position), position->clock, value, message);
}

typedef struct {
  EndgameMove move;
  int rank; // higher is better
} RankedMove;

// The winner takes the shortest mate if that fits the clock: it then still fits after any reply.
// Otherwise it takes the shortest way to a capture or pawn move. Either distance falls with every
// move, so no position comes twice. The loser does the opposite. In a draw, a mate that only the
// rule prevents is brought nearer, or put off, in case the opponent errs.
static int rank_of(EndgameValue move, bool mate_fits) {
  enum { PLY = 1 << MATE_BITS, RESULT = 1 << 20 };
  const int length = move.mate_plies + (mate_fits ? 0 : PLY * move.zeroing_plies);
  if (move.result == ENDGAME_WIN) return 2 * RESULT - length;
  if (move.result == ENDGAME_LOSS) return length - RESULT;
  return move.mate_plies < 0 ? DRAW_SCORE : score_of(move.mate_plies % 2, move.mate_plies);
}

static int compare_ranks(const void *first, const void *second) {
  const RankedMove *const a = first, *const b = second;
  return a->rank != b->rank ? b->rank - a->rank : a->move.move - b->move.move;
}

// The value of a move, from that of the position after it.
static EndgameValue before_move(EndgameValue after, bool resets) {
  const int zeroing = after.zeroing_plies < 0 ? -1 : resets ? 1 : after.zeroing_plies + 1;
  return (EndgameValue){2 * ENDGAME_DRAW - after.result,
                        after.mate_plies < 0 ? -1 : after.mate_plies + 1,
                        zeroing > FIFTY_MOVES ? -1 : zeroing};
}

rk_status rank_endgame_moves(rk_endgames *endgames, const Position *position,
                             EndgameMove moves[MAX_ENDGAME_MOVES], int *count,
                             rk_message *message) {
  const Board board = board_of(position);
  EndgameValue after = {0};
  rk_status status = probe_board(endgames, board, 0, &after, message); // for its refusals
  uint16_t legal[MAX_MOVES];
  RankedMove ranked[MAX_ENDGAME_MOVES];
  *count = status == RK_OK ? list_moves(board, legal) : 0;
  for (int i = 0; i < *count; i++) {
    const bool resets = resets_clock(board, legal[i]);
    const int clock = resets ? 0 : position->clock + 1;
    status = probe_board(endgames, play(board, legal[i]), clock, &after, message);
    if (status != RK_OK) return status;
    const EndgameValue value = before_move(after, resets);
    const bool mate_fits = after.mate_plies == 0 || clock + after.mate_plies <= FIFTY_MOVES;
    ranked[i] = (RankedMove){{public_move(board, position->black_to_move, legal[i]), value},
                             rank_of(value, mate_fits)};
  }
  qsort(ranked, *count, sizeof *ranked, compare_ranks);
  for (int i = 0; i < *count; i++) moves[i] = ranked[i].move;
  return status;
}

rk_status rk_endgames_probe(rk_endgames *endgames, const rk_game *game, rk_endgame_probe *probe,
                            rk_message *message) {
  if (probe->size < sizeof probe->size)
    return failure(message, RK_BAD_INPUT, "the `size` of the rk_endgame_probe is not set");
  EndgameValue value = {0};
  EndgameMove moves[MAX_ENDGAME_MOVES];
  int count = 0;
  rk_status status = probe_endgame(endgames, &game->last, &value, message);
  if (status == RK_OK) status = rank_endgame_moves(endgames, &game->last, moves, &count, message);
  if (status != RK_OK) return status;
  const rk_endgame_probe found = {sizeof found, (int)value.result - ENDGAME_DRAW, value.mate_plies,
                                  value.zeroing_plies, count > 0 ? moves[0].move : 0};
  write_sized(probe, &found, sizeof found);
  return RK_OK;
}

bool entry_position(Material material, uint32_t index, Position *position) {
  const Placement p = row_placement(material, index / 64);
  const Square king = (Square)(index % 64);
  Board board;
  const bool apart = board_without_black_king(p, &board) && !has(all_pieces(board), king);
  *position = position_of(with_black_king(board, king, p.black_to_move), p.black_to_move);
  position->move_number = 1;
  return apart;
}

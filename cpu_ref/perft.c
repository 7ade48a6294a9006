// Perft by recursion, and distinct positions by sorting.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cpu_ref/ref.h"
#include "src/core/array.h"
#include "src/core/limits.h"
#include "src/core/message.h"

// Shared by the threads of one count.
typedef struct {
  const rk_perft_options *options;
  const Unit *unit;
  int columns;
  double done;
  rk_status status;
  rk_message *message;
} Job;

static void describe_move(const RefBoard *board, RefMove move, uint64_t *stats) {
  stats[RK_STAT_CAPTURES] += ref_is_capture(board, move);
  stats[RK_STAT_EN_PASSANT] += ref_is_en_passant(board, move);
  stats[RK_STAT_CASTLES] += ref_is_castling(board, move);
  stats[RK_STAT_PROMOTIONS] += move.promotion != 0;

  const RefBoard next = ref_play(board, move);
  int checkers[16];
  const int count = ref_checkers(&next, next.black, checkers);
  if (count == 0) return;
  // A check is direct if it comes from a square that the move has filled.
  bool direct = false;
  for (int i = 0; i < count; i++)
    direct |= next.squares[checkers[i]] != board->squares[checkers[i]];
  if (ref_is_castling(board, move))
    for (int i = 0; i < count; i++) direct |= checkers[i] == move.to;
  RefMove replies[REF_MAX_MOVES];
  const bool mate = ref_legal_moves(&next, replies) == 0;
  if (direct && count == 1) stats[mate ? RK_STAT_DIRECT_MATES : RK_STAT_DIRECT_CHECKS]++;
  if (direct && count > 1)
    stats[mate ? RK_STAT_DIRECT_DISCOVERED_MATES : RK_STAT_DIRECT_DISCOVERED_CHECKS]++;
  if (!direct && count == 1)
    stats[mate ? RK_STAT_SINGLE_DISCOVERED_MATES : RK_STAT_SINGLE_DISCOVERED_CHECKS]++;
  if (!direct && count > 1)
    stats[mate ? RK_STAT_DOUBLE_DISCOVERED_MATES : RK_STAT_DOUBLE_DISCOVERED_CHECKS]++;
}

static bool may_go_on(Job *job, double finished) {
  bool going;
#pragma omp critical(ref_progress)
  {
    job->done += finished;
    if (job->status == RK_OK) job->status = report_progress(job->options, job->done, job->message);
    going = job->status == RK_OK;
  }
  return going;
}

static bool fits_unit(const RefBoard *board, const Unit *unit) {
  for (int square = 0; square < 64; square++) {
    const int piece = (unsigned char)board->squares[square], rank = square / 8 + 1;
    const bool holds[2] = {rank == 2 ? piece == 'P' : isupper(piece),
                           rank == 7 ? piece == 'p' : islower(piece)};
    for (int side = 0; side < 2; side++)
      if ((holds[side] ? unit->unheld : unit->held)[side] >> square & 1) return false;
  }
  return true;
}

// Counts the sequences of `depth` moves that begin with `move`. They are met one at a time, so 64
// bits are enough.
static void walk(Job *job, const RefBoard *board, RefMove move, int depth, uint64_t *stats) {
  if (depth == 1) {
    stats[RK_STAT_NODES]++;
    if (job->columns > 1) describe_move(board, move, stats);
    return;
  }
  if (depth >= 5 && !may_go_on(job, 0)) return;
  const RefBoard next = ref_play(board, move);
  if (depth - 1 == job->unit->below && !fits_unit(&next, job->unit)) return;
  RefMove moves[REF_MAX_MOVES];
  const int count = ref_legal_moves(&next, moves);
  for (int i = 0; i < count; i++) walk(job, &next, moves[i], depth - 1, stats);
}

rk_status ref_perft(rk_backend *backend, const rk_game *const *games, size_t count,
                    const rk_perft_options *options, int columns, rk_count *counts,
                    rk_message *message) {
  return ref_perft_unit(backend, games, count, options, &(Unit){0}, false, columns, counts,
                        message);
}

rk_status ref_perft_unit(rk_backend *backend, const rk_game *const *games, size_t count,
                         const rk_perft_options *options, const Unit *unit, bool recount,
                         int columns, rk_count *counts, rk_message *message) {
  (void)recount;
  Job job = {options, unit, columns, .message = message};
  for (size_t i = 0; i < count && may_go_on(&job, 0); i++) {
    const RefBoard board = ref_last_board(games[i]);
    RefMove moves[REF_MAX_MOVES];
    const int move_count = ref_legal_moves(&board, moves);
    uint64_t stats[RK_STAT_COUNT] = {0};
#pragma omp parallel for schedule(dynamic) reduction(+ : stats)                                    \
    num_threads(((RefBackend *)backend)->threads)
    for (int j = 0; j < move_count; j++) {
      walk(&job, &board, moves[j], options->depth, stats);
      may_go_on(&job, 1.0 / move_count / (double)count);
    }
    for (int column = 0; column < columns; column++)
      counts[i * columns + column].low = stats[column];
  }
  return job.status;
}

typedef struct {
  RefBoard *boards;
  size_t count, capacity;
} Boards;

static int compare_boards(const void *a, const void *b) { return memcmp(a, b, sizeof(RefBoard)); }

static rk_status next_ply(const Boards *ply, const rk_perft_options *options, size_t budget,
                          Boards *next, rk_message *message) {
  for (size_t i = 0; i < ply->count; i++) {
    RefMove moves[REF_MAX_MOVES];
    const int count = ref_legal_moves(&ply->boards[i], moves);
    if ((ply->count + next->count + count) * sizeof(RefBoard) > budget)
      return failure(message, RK_FAILURE, "the reference keeps whole plies: raise `memory`");
    if (!GROW(next->boards, next->capacity, next->count + count)) return out_of_memory(message);
    for (int j = 0; j < count; j++)
      next->boards[next->count++] =
          ref_drop_illegal_en_passant(ref_play(&ply->boards[i], moves[j]));
    const rk_status status = report_progress(options, (double)i / (double)ply->count, message);
    if (status != RK_OK) return status;
  }
  if (next->count == 0) return RK_OK;
  qsort(next->boards, next->count, sizeof(RefBoard), compare_boards);
  size_t distinct = 1;
  for (size_t i = 1; i < next->count; i++)
    if (compare_boards(&next->boards[i], &next->boards[distinct - 1]) != 0)
      next->boards[distinct++] = next->boards[i];
  next->count = distinct;
  return RK_OK;
}

rk_status ref_unique(rk_backend *backend, const rk_game *game, const rk_perft_options *options,
                     const Unit *unit, bool recount, uint64_t *positions, rk_message *message) {
  (void)backend, (void)recount;
  const size_t budget = options->memory ? options->memory : fit_budget((size_t)2 << 30);
  Boards ply = {malloc(sizeof(RefBoard)), 1, 1};
  if (!ply.boards) return out_of_memory(message);
  ply.boards[0] = ref_last_board(game);
  positions[0] = fits_unit(&ply.boards[0], unit);
  rk_status status = RK_OK;
  for (int depth = 1; status == RK_OK && depth <= options->depth; depth++) {
    Boards next = {0};
    status = next_ply(&ply, options, budget, &next, message);
    free(ply.boards);
    ply = next;
    for (size_t i = 0; i < ply.count; i++) positions[depth] += fits_unit(&ply.boards[i], unit);
  }
  free(ply.boards);
  return status;
}

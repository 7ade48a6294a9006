#include "src/perft/task.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/chess/game.h"
#include "src/core/backend.h"
#include "src/core/count.h"
#include "src/core/message.h"
#include "src/core/options.h"

static int compare_moves(const void *a, const void *b) {
  return *(const rk_move *)a - *(const rk_move *)b;
}

size_t divided_moves(const CountSpec *spec, rk_move moves[RK_MAX_MOVES]) {
  if (!spec->divide || spec->depth == 0) return 0;
  const size_t count = rk_game_legal_moves(&(rk_game){.last = spec->root}, moves);
  qsort(moves, count, sizeof *moves, compare_moves);
  return count;
}

void clear_counts(const CountSpec *spec, UnitCounts *result) {
  rk_move moves[RK_MAX_MOVES];
  *result = (UnitCounts){columns_of(spec) + divided_moves(spec, moves)};
}

WorkerName name_worker(const rk_backend *backend) {
  char machine[65] = "";
  gethostname(machine, sizeof machine - 1);
  WorkerName name;
  snprintf(name.text, sizeof name.text, "%s %s", machine,
           backend->location[0] ? backend->location : backend->name);
  return name;
}

rk_status rk_task_new(const rk_backend *backend, rk_task **task, rk_message *message) {
  *task = calloc(1, sizeof **task);
  if (!*task) return out_of_memory(message);
  if (backend) (*task)->worker = name_worker(backend);
  return RK_OK;
}

void rk_task_free(rk_task *task) { free(task); }

size_t rk_task_size(void) { return sizeof(rk_task); }

// Counts the unit below the root, or with `moves`, below each of them: a row of columns for each.
static rk_status count_rows(const rk_task *task, rk_backend *backend, rk_perft_options options,
                            const rk_move *moves, size_t rows, int columns, rk_count *counts,
                            rk_message *message) {
  const CountSpec *const spec = &task->spec;
  rk_game *games[RK_MAX_MOVES] = {0};
  rk_status status = RK_OK;
  for (size_t i = 0; status == RK_OK && i < rows; i++) {
    status = new_game(&spec->root, false, &games[i], message);
    if (status == RK_OK && moves) status = push_move(games[i], moves[i], message);
  }
  options.depth = spec->depth - (moves != NULL);
  for (size_t i = 0; options.depth == 0 && i < rows; i++) counts[i * columns].low = 1;
  if (status == RK_OK && options.depth > 0)
    status = backend->operations->perft_unit(backend, (const rk_game *const *)games, rows, &options,
                                             &task->unit, task->recount, columns, counts, message);
  for (size_t i = 0; i < rows; i++) rk_game_free(games[i]);
  return status;
}

// The statistics are not divided, so they have a count of their own, in which all paths merge.
static rk_status count_nodes(rk_task *task, rk_backend *backend, const rk_perft_options *options,
                             rk_message *message) {
  const int columns = columns_of(&task->spec);
  rk_count *const totals = task->result.counts, *const divided = totals + columns;
  rk_move moves[RK_MAX_MOVES];
  const size_t rows = divided_moves(&task->spec, moves);
  rk_status status =
      rows ? count_rows(task, backend, *options, moves, rows, 1, divided, message) : RK_OK;
  if (status == RK_OK && (rows == 0 || task->spec.stats))
    return count_rows(task, backend, *options, NULL, 1, columns, totals, message);
  for (size_t i = 0; status == RK_OK && i < rows; i++)
    status = add_counts(totals, &divided[i], 1, message);
  return status;
}

static rk_status count_distinct(rk_task *task, rk_backend *backend, rk_perft_options options,
                                rk_message *message) {
  uint64_t positions[RK_MAX_DEPTH + 1] = {0};
  rk_game *game = NULL;
  options.depth = task->spec.depth;
  rk_status status = new_game(&task->spec.root, false, &game, message);
  if (status == RK_OK)
    status = backend->operations->unique(backend, game, &options, &task->unit, task->recount,
                                         positions, message);
  for (int ply = 0; ply <= options.depth; ply++) task->result.counts[ply].low = positions[ply];
  rk_game_free(game);
  return status;
}

rk_status rk_task_count(rk_task *task, rk_backend *backend, const rk_perft_options *options,
                        rk_message *message) {
  options = OR_DEFAULTS(options, rk_perft_options);
  if (task->spec.root.pieces[PIECE_KING] == 0)
    return failure(message, RK_BAD_INPUT, "the task is empty");
  const double start = omp_get_wtime();
  clear_counts(&task->spec, &task->result);
  const rk_status status = task->spec.unique ? count_distinct(task, backend, *options, message)
                                             : count_nodes(task, backend, options, message);
  task->counted = status == RK_OK;
  task->seconds = omp_get_wtime() - start;
  return status;
}

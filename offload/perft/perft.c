// The host's side of perft. Plies are stored breadth first, down to three from the end. A ply that
// does not fit in memory is made in parts, and each part is counted to full depth before the next
// is made.
#include "offload/perft/perft.h"

#include "offload/chess/convert.h"
#include "offload/perft/walk.h"
#include "src/core/backend.h"
#include "src/core/message.h"
#include "src/core/sizes.h"

typedef struct {
  Walk walk;
  int columns;
  const Unit *unit;
  bool recount, black; // `black` is the side to move in the games
  Buffer leaves, totals;
} Perft;

// The plies that are counted and not stored.
static int fused_plies(const Perft *perft, int depth) {
  return perft->columns == 1 && depth >= 3 && !perft->recount ? 3 : 1;
}

// The settings of the ply that has `depth` plies below it. A recount merges down to three from the
// end whatever the options say, and then stores every path, so that it does not use
// count_two_plies.
static Ply describe_ply(const Perft *perft, int depth) {
  const rk_perft_options *const options = perft->walk.options;
  const Unit *const unit = perft->unit;
  const bool black = perft->black ^ ((options->depth - depth) & 1);
  Ply ply = {.merge = perft->recount ? depth >= 3 : !options->no_dedup};
  if (depth >= unit->below)
    ply.pattern =
        (Pattern){relative_to(black, unit->held[black]), relative_to(black, unit->unheld[black]),
                  relative_to(black, unit->held[!black]), relative_to(black, unit->unheld[!black]),
                  depth - unit->below};
  return ply;
}

static rk_status count_leaves(Perft *perft, const Ply *ply, int depth) {
  Walk *const walk = &perft->walk;
  const uint32_t step = least(ply->length, walk->batch / (depth == 1 ? perft->columns : 8));
  rk_status status =
      reserve(walk, &perft->leaves, ((size_t)step * perft->columns + 1) * sizeof(uint32_t));
  uint32_t *const leaves = perft->leaves.memory;

  for (Cursor cursor = {ply}; status == RK_OK && cursor.next < ply->length;) {
    Batch batch = {level_from(ply->level, cursor.next), ply->length - cursor.next};
    if (depth == 1) {
      if (batch.parent_count > step) batch.parent_count = step;
      count_one_ply(walk->device, batch.parents.boards, batch.parent_count, perft->columns, leaves);
      cursor.next += batch.parent_count;
    } else {
      status = next_batch(walk, &cursor, step, UINT32_MAX, &batch);
      if (status != RK_OK) break;
      // The kernel's count of taken edges stands after the leaves, so one launch clears both.
      device_zero(walk->device, leaves, (batch.parent_count + 1) * sizeof *leaves);
      count_two_plies(walk->device, batch.parents.boards, walk->edges.memory, batch.edge_count,
                      leaves, false, leaves + batch.parent_count);
    }
    add_leaves(walk->device, batch.parents, batch.parent_count, perft->columns, leaves,
               perft->totals.memory, walk->counters.memory);
    status = report_progress(walk->options, progress_at(ply, cursor.next), walk->message);
  }
  return status;
}

// Counts `depth` plies below `ply`. If `last`, the ply will not be filled again, and is closed as
// soon as its children are made.
static rk_status count_subtree(Perft *perft, Ply *ply, int depth, bool last) {
  Walk *const walk = &perft->walk;
  const int stored = depth - fused_plies(perft, depth);
  if (stored == 0 || ply->length == 0) return count_leaves(perft, ply, depth);

  Ply children = describe_ply(perft, depth - 1);
  rk_status status = open_ply(walk, ply, stored - 1, &children);
  Cursor cursor = {ply};
  for (bool ended = false; status == RK_OK && !ended;) {
    status = fill_ply(walk, &cursor, 0, 1, &children);
    ended = cursor.next == ply->length;
    if (ended) release(walk, &children.slots);
    if (ended && last) close_ply(walk, ply);
    if (status == RK_OK) status = count_subtree(perft, &children, depth - 1, ended);
  }
  close_ply(walk, &children);
  return status;
}

static rk_status count_games(Perft *perft, const rk_game *const *games, uint32_t count,
                             rk_count *counts) {
  Walk *const walk = &perft->walk;
  const size_t bytes = (size_t)count * perft->columns * sizeof *counts;
  rk_status status = reserve(walk, &perft->totals, bytes);
  if (status != RK_OK) return status;
  device_zero(walk->device, perft->totals.memory, bytes);

  Ply ply;
  Counters counters;
  status = load_games(walk, games, count, &ply);
  if (status == RK_OK) status = count_subtree(perft, &ply, walk->options->depth, true);
  close_ply(walk, &ply);
  if (status == RK_OK) status = read_counters(walk, &counters);
  if (status == RK_OK && !device_download(walk->device, counts, perft->totals.memory, bytes))
    return device_lost(walk->device, walk->message);
  return status;
}

rk_status run_perft(const Device *device, const rk_game *const *games, size_t count,
                    const rk_perft_options *options, const Unit *unit, bool recount, int columns,
                    rk_count *counts, rk_message *message) {
  Perft perft = {{device, options, message, .paths = true, .roots = count > 1},
                 columns,
                 unit,
                 recount,
                 games[0]->last.black_to_move};
  rk_status status = start_walk(&perft.walk);
  const size_t step = perft.walk.batch / (4 * columns);
  for (size_t first = 0; status == RK_OK && first < count; first += step)
    status = count_games(&perft, games + first, count - first < step ? count - first : step,
                         counts + first * columns);
  release(&perft.walk, &perft.leaves);
  release(&perft.walk, &perft.totals);
  end_walk(&perft.walk);
  return status;
}

// Counts the distinct children of `ply` in several passes, each over one partition of the hash
// values. If a partition does not fit, it starts again with more of them.
static rk_status count_in_partitions(Walk *walk, const Ply *ply, Ply *children, uint32_t partitions,
                                     uint64_t *positions) {
  *positions = 0;
  for (uint32_t partition = 0; partition < partitions;) {
    Ply parents = *ply;
    parents.begin = (double)partition / partitions;
    Cursor cursor = {&parents};
    const rk_status status = fill_ply(walk, &cursor, partition++, partitions, children);
    if (status != RK_OK) return status;
    *positions += children->length;
    if (cursor.next < ply->length) {
      partitions += partitions / 2 + 1;
      partition = 0;
      *positions = 0;
    }
  }
  return RK_OK;
}

rk_status run_unique(const Device *device, const rk_game *game, const rk_perft_options *options,
                     uint64_t *positions, rk_message *message) {
  Walk walk = {device, options, message};
  Ply ply = {0};
  rk_status status = start_walk(&walk);
  if (status == RK_OK) status = load_games(&walk, &game, 1, &ply);
  for (int depth = 1; status == RK_OK && depth <= options->depth && ply.length > 0; depth++) {
    Ply children = {.merge = true};
    Cursor cursor = {&ply};
    ply.begin = 0, ply.end = 1;
    status = open_ply(&walk, &ply, 0, &children);
    if (status == RK_OK) status = fill_ply(&walk, &cursor, 0, 1, &children);
    positions[depth] = children.length;
    if (status == RK_OK && cursor.next < ply.length) {
      if (depth == options->depth)
        status = count_in_partitions(&walk, &ply, &children, ply.length / (cursor.next + 1) / 2 + 2,
                                     &positions[depth]);
      else
        status =
            failure(message, RK_FAILURE,
                    "ply %d does not fit in %zu bytes, as all but the last must: raise `memory`",
                    depth, walk.budget);
    }
    close_ply(&walk, &ply);
    release(&walk, &children.slots);
    ply = children;
  }
  close_ply(&walk, &ply);
  end_walk(&walk);
  return status;
}

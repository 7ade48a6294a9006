// The host's side of perft. Plies are stored breadth first, down to three from the end.
//
// A count of one game goes forward: a position has the number of paths that lead to it, which
// multiplies the leaves below it. A count of several games goes backward where it can, so that
// their positions merge: each ply keeps the links to its children, and sums their counts.
#include "offload/perft/perft.h"

#include <stdlib.h>

#include "offload/perft/expansion.h"
#include "offload/perft/subdivide.h"
#include "src/core/count.h"
#include "src/core/message.h"
#include "src/core/sizes.h"

enum {
  NARROW_DEPTH = 3, // the deepest count that always fits in 32 bits

  // For Division. Plies in parts merge less after them, which costs about as much as storing this
  // many positions for each one at the units' ply.
  NODES_OVERLAP = 12,
  STATS_OVERLAP = 4,
};

// Games that are counted together.
typedef struct {
  const rk_game *const *games;
  uint32_t count;
  rk_count *counts;
} GameSet;

typedef struct {
  Walk walk;
  int columns;
  bool recount, black; // the units' patterns take `black` for the side to move in the games
  int stored_depth;    // the plies below the last stored one
  int merged_depth;    // and below the last merged one; more than the count's if there is none

  GameSet set;
  const Unit *unit;
  bool backward;
  int whole_plies; // those before this one must fit, if they have merged plies after them
  Buffer leaves, totals;
} Perft;

// Whether the ply that count_two_plies takes is merged.
static bool merges_leaves(const Perft *perft) { return perft->merged_depth < perft->stored_depth; }

// The settings of the ply that has `depth` plies below it.
static Ply describe_ply(const Perft *perft, int depth) {
  const bool black = perft->black ^ ((perft->walk.options->depth - depth) & 1);
  return (Ply){.merge = depth >= perft->merged_depth,
               .pattern = pattern_before(perft->unit, black, depth - perft->unit->below)};
}

static size_t sum_bytes(const Perft *perft, int depth) {
  if (!perft->backward && !(merges_leaves(perft) && depth == perft->stored_depth)) return 0;
  return depth <= NARROW_DEPTH ? sizeof(uint32_t) : sizeof(rk_count);
}

static Outlook outlook_of(const Perft *perft, int depth) {
  const int merges = depth > perft->merged_depth ? depth - perft->merged_depth : 0;
  return (Outlook){depth - perft->stored_depth, merges,
                   merges > 0 && perft->walk.options->depth - depth < perft->whole_plies,
                   perft->backward, sum_bytes(perft, depth)};
}

// Counts the last one or three plies below each position, and adds them to the totals.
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
    status = report_done(walk, point_in(ply->progress, cursor.next, ply->length));
  }
  return status;
}

// Adds perft(3) of each position to `sums`, with one perft(2) for each distinct child.
static rk_status sum_three_plies(Walk *walk, const Ply *ply, Sums sums) {
  Chunks chunks;
  const Level parents = {ply->level.boards};
  rk_status status = open_chunks(walk, ply, parents, SIZE_MAX, 1, &chunks);
  while (status == RK_OK && !chunks_ended(&chunks)) {
    Chunk chunk;
    uint32_t positions = 0;
    status = next_chunk(walk, &chunks, SIZE_MAX, SIZE_MAX, &chunk);
    if (status == RK_OK) status = find_distinct(walk, &chunks, chunk, (Pattern){0}, &positions);
    if (status != RK_OK) break;
    uint32_t *const leaves = chunk.slots; // which are no longer needed
    count_two_plies(walk->device, chunk.parents.boards, chunk.distinct, positions, leaves, true,
                    &chunk.counters->taken);
    sum_children(walk->device, chunk, (Sums){leaves}, sums, walk->counters.memory);
    chunks.next = chunk.range.end;
    status = report_done(walk, chunks_progress(&chunks));
  }
  close_chunks(walk, &chunks);
  return status;
}

// Counts the last one or three plies below each position into `sums`. Going forward, it then adds
// them to the totals.
static rk_status sum_leaves(Perft *perft, const Ply *ply, int depth, Sums sums) {
  Walk *const walk = &perft->walk;
  const rk_status status = depth == 3 ? sum_three_plies(walk, ply, sums) : RK_OK;
  for (uint32_t first = 0; status == RK_OK && first < ply->length; first += walk->batch) {
    const Level level = level_from(ply->level, first);
    const uint32_t count = least(ply->length - first, walk->batch);
    if (depth == 1) count_one_ply(walk->device, level.boards, count, 1, sums.narrow + first);
    if (!perft->backward)
      add_leaves(walk->device, level, count, 1, sums.narrow + first, perft->totals.memory,
                 walk->counters.memory);
  }
  return status;
}

static rk_status count_subtree(Perft *perft, Ply *ply, int depth, bool last, Sums sums);

// Counts below one part of a ply, and carries its counts back if the count goes backward.
static rk_status count_part(Perft *perft, const Expansion *expansion, Ply *ply, int depth,
                            Sums parents) {
  Walk *const walk = &perft->walk;
  Buffer own = {0};
  rk_status status = expansion->ended ? shrink_ply(walk, ply) : RK_OK;
  if (status == RK_OK) status = reserve(walk, &own, ply->length * sum_bytes(perft, depth));
  if (own.memory) device_zero(walk->device, own.memory, own.bytes);
  const Sums sums = depth <= NARROW_DEPTH ? (Sums){own.memory} : (Sums){NULL, own.memory};
  if (status == RK_OK) status = count_subtree(perft, ply, depth, expansion->ended, sums);
  if (status == RK_OK) carry_back(walk, expansion, sums, parents);
  release(walk, &own);
  return status;
}

// Counts `depth` plies below `ply`, into `sums` if it has them. If `last`, the ply will not be
// filled again, and is closed as soon as its children are made.
static rk_status count_subtree(Perft *perft, Ply *ply, int depth, bool last, Sums sums) {
  Walk *const walk = &perft->walk;
  if (depth == perft->stored_depth)
    return sums.narrow ? sum_leaves(perft, ply, depth, sums) : count_leaves(perft, ply, depth);

  Ply children = describe_ply(perft, depth - 1);
  Expansion expansion;
  rk_status status = open_expansion(walk, ply, outlook_of(perft, depth - 1), &children, &expansion);
  while (status == RK_OK && !expansion.ended) {
    status = fill_ply(walk, &expansion, &children);
    if (expansion.ended && last) close_ply(walk, ply);
    if (status == RK_OK && children.length > 0)
      status = count_part(perft, &expansion, &children, depth - 1, sums);
  }
  close_expansion(walk, &expansion);
  close_ply(walk, &children);
  return status;
}

static rk_status add_totals(Perft *perft, size_t bytes) {
  Walk *const walk = &perft->walk;
  Counters counters;
  rk_status status = read_counters(walk, &counters);
  rk_count *const totals = malloc(bytes);
  if (status == RK_OK && !totals) status = out_of_memory(walk->message);
  if (status == RK_OK && !device_download(walk->device, totals, perft->totals.memory, bytes))
    status = device_lost(walk->device, walk->message);
  if (status == RK_OK)
    status = add_counts(perft->set.counts, totals, bytes / sizeof *totals, walk->message);
  free(totals);
  return status;
}

static bool goes_backward(const Perft *perft) {
  return perft->set.count > 1 && perft->columns == 1 && !perft->recount && perft->walk.merges &&
         perft->walk.options->depth > NARROW_DEPTH;
}

static rk_status count_unit(Perft *perft, const Unit *unit, Interval progress, int whole_plies) {
  Walk *const walk = &perft->walk;
  perft->unit = unit;
  perft->whole_plies = whole_plies;
  perft->backward = goes_backward(perft);
  walk->paths = !perft->backward;
  walk->roots = !perft->backward && perft->set.count > 1;
  // A failed attempt may have left these large.
  release(walk, &walk->chunk), release(walk, &walk->edges), release(walk, &perft->leaves);
  walk->shortage = (Shortage){0};
  const size_t bytes = (size_t)perft->set.count * perft->columns * sizeof(rk_count);
  rk_status status = reserve(walk, &perft->totals, bytes);
  if (status != RK_OK) return status;
  device_zero(walk->device, perft->totals.memory, bytes);

  Ply ply;
  const Sums sums = {.wide = perft->backward ? perft->totals.memory : NULL};
  status = load_games(walk, perft->set.games, perft->set.count, progress, &ply);
  if (status == RK_OK) status = count_subtree(perft, &ply, walk->options->depth, true, sums);
  close_ply(walk, &ply);
  return status == RK_OK ? add_totals(perft, bytes) : status;
}

static rk_status count_whole(void *perft, const Unit *unit, Interval progress) {
  return count_unit(perft, unit, progress, RK_MAX_DEPTH);
}

static rk_status count_games(Perft *perft, const Unit *unit, Interval progress);

static rk_status count_games_alone(Perft *perft, const Unit *unit, Interval progress) {
  const GameSet all = perft->set;
  rk_status status = RK_OK;
  for (uint32_t i = 0; status == RK_OK && i < all.count; i++) {
    perft->set = (GameSet){all.games + i, 1, all.counts + (size_t)i * perft->columns};
    status = count_games(perft, unit, part_of(progress, i, i + 1, all.count));
  }
  perft->set = all;
  return status;
}

// Going backward keeps every ply, so a deep count of few pieces may fit only one game at a time.
// For one game, the plies from the one that did not fit are made in parts. So is the one before,
// which might otherwise leave too little room, and if that is not enough, so are all.
static rk_status count_with_less(void *context, const Unit *unit, Interval progress) {
  Perft *const perft = context;
  if (perft->set.count > 1 && perft->walk.merges) return count_games_alone(perft, unit, progress);
  const int whole_plies = perft->walk.shortage.ply - 1;
  const rk_status status = count_unit(perft, unit, progress, whole_plies);
  const bool may_fit = status != RK_OK && perft->walk.shortage.happened && whole_plies > 1;
  return may_fit ? count_unit(perft, unit, progress, 0) : status;
}

static rk_status count_games(Perft *perft, const Unit *unit, Interval progress) {
  const Division division = {&perft->walk,
                             perft->set.games,
                             perft->set.count,
                             perft->black,
                             perft->walk.options->depth - perft->merged_depth - 1,
                             unit->below == 3 ? NODES_OVERLAP : STATS_OVERLAP,
                             count_whole,
                             count_with_less,
                             perft};
  return count_within_budget(&division, unit, progress);
}

// A recount merges down to three from the end whatever the options say, and then stores every path,
// so that it does not use count_two_plies. No transposition is less than two plies below the games.
static void choose_depths(Perft *perft, int below) {
  const rk_perft_options *const options = perft->walk.options;
  const int depth = options->depth;
  perft->stored_depth = below == 3 && depth >= 3 && !perft->recount ? 3 : 1;
  perft->merged_depth = perft->recount ? 3 : below == 3 ? 2 : 1;
  if ((options->no_dedup && !perft->recount) || depth - perft->merged_depth < 2)
    perft->merged_depth = depth + 1;
  perft->walk.merges = perft->merged_depth < depth;
  perft->walk.lists = !merges_leaves(perft);
}

rk_status run_perft(const Device *device, const rk_game *const *games, size_t count,
                    const rk_perft_options *options, const Unit *unit, bool recount, int columns,
                    rk_count *counts, rk_message *message) {
  Unit whole = *unit;
  if (!has_constraints(pattern_before(unit, false, 0))) whole.below = plies_below_units(columns);
  Perft perft = {{device, options, message}, columns, recount, games[0]->last.black_to_move};
  choose_depths(&perft, whole.below);
  rk_status status = start_walk(&perft.walk);
  // Copies of one game share their buckets if they merge, and a bucket must fit in a chunk.
  const size_t step = perft.walk.batch / most(4 * (size_t)columns, perft.walk.merges ? 32 : 4);
  for (size_t first = 0; status == RK_OK && first < count; first += step) {
    const size_t end = least(first + step, count);
    perft.set = (GameSet){games + first, end - first, counts + first * columns};
    status = count_games(&perft, &whole, part_of((Interval){0, 1}, first, end, count));
  }
  release(&perft.walk, &perft.leaves);
  release(&perft.walk, &perft.totals);
  end_walk(&perft.walk);
  return status;
}

// Counts the distinct positions of each ply. All plies but the last are stored, and the last is
// counted chunk by chunk.
#include "offload/perft/expansion.h"
#include "offload/perft/perft.h"
#include "offload/perft/subdivide.h"
#include "src/core/sizes.h"

// There is no other way to count what does not fit, so the units may overlap very much.
enum { MAX_OVERLAP = 300 };

typedef struct {
  Walk walk;
  const rk_game *game;
  uint64_t *positions;
} Unique;

static Pattern pattern_at(const Unique *self, const Unit *unit, int ply) {
  return pattern_before(unit, self->game->last.black_to_move ^ (ply & 1),
                        self->walk.options->depth - ply);
}

// A position that matches a pattern may also reach it, so the ply has all of them.
static rk_status count_stored(Walk *walk, const Ply *ply, uint64_t *positions) {
  *positions = has_constraints(ply->pattern) ? 0 : ply->length;
  Counters *const on_device = walk->counters.memory, counters = {0};
  if (!has_constraints(ply->pattern)) return RK_OK;
  device_zero(walk->device, &on_device->positions, sizeof on_device->positions);
  for (uint32_t first = 0; first < ply->length; first += walk->batch)
    count_matches(walk->device, level_from(ply->level, first),
                  least(ply->length - first, walk->batch), ply->pattern, &on_device->positions);
  const rk_status status = read_counters(walk, &counters);
  *positions = counters.positions;
  return status;
}

static rk_status count_last_ply(Walk *walk, const Ply *parents, Pattern pattern,
                                uint64_t *positions) {
  Chunks chunks;
  rk_status status = open_chunks(walk, parents, parents->level, SIZE_MAX, 1, &chunks);
  while (status == RK_OK && !chunks_ended(&chunks)) {
    Chunk chunk;
    uint32_t found = 0;
    status = next_chunk(walk, &chunks, SIZE_MAX, SIZE_MAX, &chunk);
    chunk.links = NULL;
    if (status == RK_OK) status = find_distinct(walk, &chunks, chunk, pattern, &found);
    *positions += found;
    chunks.next = chunk.range.end;
    if (status == RK_OK) status = report_done(walk, chunks_progress(&chunks));
  }
  close_chunks(walk, &chunks);
  return status;
}

// Replaces a ply by the next.
static rk_status advance(Walk *walk, Ply *ply, Pattern pattern) {
  const Outlook outlook = {.later_merges = walk->options->depth - ply->number - 1, .whole = true};
  Ply children = {.merge = true, .pattern = pattern};
  Expansion expansion;
  rk_status status = open_expansion(walk, ply, outlook, &children, &expansion);
  if (status == RK_OK) status = fill_ply(walk, &expansion, &children);
  close_expansion(walk, &expansion);
  close_ply(walk, ply);
  *ply = children;
  return status == RK_OK ? shrink_ply(walk, ply) : status;
}

static rk_status count_unit(void *context, const Unit *unit, Interval progress) {
  Unique *const self = context;
  Walk *const walk = &self->walk;
  const int depth = walk->options->depth;
  uint64_t found[RK_MAX_DEPTH + 1] = {0};
  Ply ply;
  rk_status status = load_games(walk, &self->game, 1, progress, &ply);
  ply.pattern = pattern_at(self, unit, 0);
  if (status == RK_OK) status = count_stored(walk, &ply, &found[0]);
  for (int number = 1; status == RK_OK && number < depth && ply.length > 0; number++) {
    status = advance(walk, &ply, pattern_at(self, unit, number));
    if (status == RK_OK) status = count_stored(walk, &ply, &found[number]);
  }
  if (status == RK_OK && depth > 0 && ply.length > 0)
    status = count_last_ply(walk, &ply, pattern_at(self, unit, depth), &found[depth]);
  // The last stored ply has fitted, but has left too little room to sort its moves.
  if (walk->shortage.happened && walk->shortage.ply == 0 && ply.number > 1)
    walk->shortage = (Shortage){true, ply.number, ply.length - ply.length / 4};
  close_ply(walk, &ply);
  for (int i = 0; status == RK_OK && i <= depth; i++) self->positions[i] += found[i];
  return status;
}

rk_status run_unique(const Device *device, const rk_game *game, const rk_perft_options *options,
                     const Unit *unit, bool recount, uint64_t *positions, rk_message *message) {
  Unique self = {
      {device, options, message, .merges = true, .by_position = recount}, game, positions};
  const Division division = {
      &self.walk, &game, 1,    game->last.black_to_move, options->depth - 1, MAX_OVERLAP,
      count_unit, NULL,  &self};
  rk_status status = start_walk(&self.walk);
  if (status == RK_OK) status = count_within_budget(&division, unit, (Interval){0, 1});
  end_walk(&self.walk);
  return status;
}

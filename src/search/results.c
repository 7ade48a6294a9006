// From a backend's fixed-point report to what the caller reads.
#include <math.h>
#include <string.h>

#include "src/core/array.h"
#include "src/core/message.h"
#include "src/search/search.h"

rk_status fetch_root_moves(rk_search *search, int lines, rk_message *message) {
  RootRange next = {0};
  for (size_t i = 0; i < search->count; i++) {
    const TreeState *const state = &search->states[i];
    const int moves = state->move_count;
    next.move_count = moves;
    next.order.choice_weighting = search->settings.choice_weighting;
    next.order.by_policy = search->limit == 1 && state->visits == 1 && !state->solved &&
                           !(search->endgames && search->endgame_roots[i].covered);
    next.line_count = lines < 0 ? 0 : lines < moves ? lines : moves;
    search->ranges[i] = next;
    next = (RootRange){next.first_move + next.move_count, 0, next.first_line + next.line_count, 0};
  }
  search->ranges[search->count] = next;
  if (!GROW(search->move_stats, search->stats_capacity, next.first_move) ||
      !GROW(search->lines, search->line_capacity, next.first_line))
    return out_of_memory(message);
  if (next.first_move == 0) return RK_OK;
  return search->operations->read_root_moves(search->tree_batch, search->ranges, search->count,
                                             search->move_stats, search->lines, message);
}

static float within(float x, float low, float high) { return x < low ? low : x > high ? high : x; }

// Clamps the draw probability to 1 - |q|, so that rounding never makes a win or loss negative.
static rk_score score_of(float q, float draw, int mate) {
  draw = within(draw, 0, 1 - fabsf(q));
  return (rk_score){q, {(1 + q - draw) / 2, draw, (1 - q - draw) / 2}, mate};
}

static rk_root_move root_move_of(MoveStats stats, bool shows_mates) {
  const int plies = shows_mates ? stats.mate : 0;
  const float q = plies != 0 ? (float)plies : (float)stats.value / SEARCH_ONE;
  return (rk_root_move){stats.move, stats.index, stats.visits, (float)stats.prior / SEARCH_ONE,
                        score_of(within(q, -1, 1), (float)stats.draw / SEARCH_ONE,
                                 plies > 0 ? (plies + 1) / 2 : plies / 2)};
}

static rk_analysis analysis_of(const rk_search *search, size_t tree, int lines) {
  const TreeState *const state = &search->states[tree];
  const RootRange range = search->ranges[tree];
  rk_root_move *const moves = search->moves + range.first_move;
  for (uint32_t i = 0; i < range.move_count; i++)
    moves[i] = root_move_of(search->move_stats[range.first_move + i], !range.order.by_policy);
  for (uint32_t i = 0; i < range.line_count && (int)i < lines; i++) {
    moves[i].line = search->lines[range.first_line + i];
    while (moves[i].line_length < RK_MAX_LINE && moves[i].line[moves[i].line_length] != 0)
      moves[i].line_length++;
  }
  const rk_outcome outcome = (rk_outcome)search->outcomes[tree];
  const rk_score ended = score_of(outcome == RK_CHECKMATE ? -1 : 0, 1, 0);
  return (rk_analysis){outcome,
                       state->visits,
                       state->free_leaves == 0 && !state->solved && state->visits < search->limit,
                       range.move_count > 0 ? moves->score : ended,
                       moves,
                       range.move_count};
}

static void move_to_front(void *items, size_t place, size_t size) {
  char kept[sizeof(Variation)];
  memcpy(kept, (char *)items + place * size, size);
  memmove((char *)items + size, items, place * size);
  memcpy(items, kept, size);
}

// Puts the move that the endgame tables or sequential halving chose before the backend's best, if
// the root has it. Either all of the root's moves have a variation, or none has.
static rk_status put_choice_first(rk_search *search, size_t tree, rk_message *message) {
  const RootRange range = search->ranges[tree];
  MoveStats *const moves = search->move_stats + range.first_move;
  const rk_move known = search->endgames ? search->endgame_roots[tree].best : 0;
  const rk_move choice = known                       ? known
                         : search->halving.width > 0 ? halving_winner(search, tree)
                                                     : 0;
  size_t place = 0;
  while (place < range.move_count && moves[place].move != choice) place++;
  if (place == range.move_count) return RK_OK;
  move_to_front(moves, place, sizeof *moves);
  if (range.line_count == 0) return RK_OK;
  Variation *const lines = search->lines + range.first_line;
  move_to_front(lines, place, sizeof *lines);
  return known ? follow_endgames(search, tree, *lines, message) : RK_OK;
}

rk_status rk_search_results(rk_search *search, int lines, rk_analysis *analyses,
                            rk_message *message) {
  bool chooses = search->halving.width > 0;
  for (size_t i = 0; search->endgames && i < search->count; i++)
    chooses |= search->endgame_roots[i].best != 0;
  rk_status status = fetch_root_moves(search, chooses && lines > 0 ? RK_MAX_MOVES : lines, message);
  for (size_t i = 0; chooses && status == RK_OK && i < search->count; i++)
    status = put_choice_first(search, i, message);
  if (status != RK_OK) return status;
  if (!GROW(search->moves, search->move_capacity, search->ranges[search->count].first_move))
    return out_of_memory(message);
  for (size_t i = 0; i < search->count; i++) analyses[i] = analysis_of(search, i, lines);
  return RK_OK;
}

#include "offload/net/calibrate.h"

#include <stdlib.h>

#include "offload/chess/generate.h"
#include "offload/net/history.h"
#include "offload/net/run.h"
#include "src/core/random.h"

enum { MOST_PLIES = 160 };

// The products of channels need more positions than their ranges do. Only narrow towers have them.
static int position_count(const Model *model) {
  for (size_t i = 0; i < model->step_count; i++)
    if (model->steps[i].operation == MEASURE && model->steps[i].statistics.has_products) return 256;
  return 128;
}

// A random move. Captures are preferred, so that long games reach endings. With `shuffles` it takes
// the move `earlier` back if it can, so that positions repeat. False if there is no move.
static bool choose_move(Random *random, Board board, bool shuffles, Move earlier, Move *move) {
  uint16_t moves[MAX_MOVES], captures[MAX_MOVES];
  const int count = list_moves(board, moves);
  int capture_count = 0;
  for (int i = 0; i < count; i++) {
    *move = moves[i];
    if (shuffles && move_from(*move) == move_to(earlier) && move_to(*move) == move_from(earlier))
      return true;
    if (is_capture(board, *move)) captures[capture_count++] = moves[i];
  }
  if (capture_count > 0 && random_below(random, 10) < 3)
    *move = captures[random_below(random, capture_count)];
  else if (count > 0)
    *move = moves[random_below(random, count)];
  return count > 0;
}

// The end of a random game, whose length grows with its `number` among `count`. Some have
// repetitions or a high half-move clock, and some have no history, like a bare FEN.
static void make_position(int number, int count, int format, History *history) {
  Random random = {number};
  GamePosition game[MOST_PLIES + 1] = {{standard_start()}}, *last = game;
  Move played[2] = {0};
  const int plies = number * MOST_PLIES / count;
  for (int ply = 0; ply < plies; ply++, last++) {
    Move *const move = &played[ply % 2];
    if (!choose_move(&random, last->board, number % 8 == 3 && plies - ply < 8, *move, move)) break;
    last[1] = position_after(last, *move);
  }
  if (number % 16 == 7) last->clock = (uint16_t)(number * 100 / count);
  if (number % 4 == 1) last->previous = NULL, last->reversible_plies = 0;
  write_history(last, format, number % 16 == 5 ? RK_HISTORY_NO : RK_HISTORY_FEN_ONLY,
                repeats_in_replay, history);
}

static ChannelStatistics *download_statistics(const Model *model) {
  const Step *const end = model->steps + model->step_count;
  size_t count = 0, bytes = 0;
  for (const Step *step = model->steps; step < end; step++)
    if (step->operation == MEASURE) count++, bytes += statistics_bytes(step->statistics);
  ChannelStatistics *const all = malloc(count * sizeof *all + bytes + 1), *next = all;
  if (!all) return NULL;
  float *numbers = (float *)(all + count);
  for (const Step *step = model->steps; step < end; step++) {
    if (step->operation != MEASURE) continue;
    const ChannelStatistics s = step->statistics;
    if (!device_download(model->pool->device, numbers, s.numbers, statistics_bytes(s))) {
      free(all);
      return NULL;
    }
    *next++ = (ChannelStatistics){numbers, s.width, s.has_products};
    numbers += statistics_bytes(s) / sizeof *numbers;
  }
  return all;
}

ChannelStatistics *calibrate(const Model *model) {
  const int count = position_count(model);
  History *const histories = calloc(count, sizeof *histories);
  for (int i = 0; histories && i < count; i++)
    make_position(i, count, model->net->input_format, &histories[i]);
  const History *const uploaded = pool_upload(model->pool, histories, count * sizeof *histories);
  free(histories);
  const Workspace space = allocate_workspace(model, count);
  if (model->pool->failed) return NULL;
  run_model(model->pool->device, model, &space, uploaded, count, 1);
  return download_statistics(model);
}

// From games to Lc0's input planes, in each of its formats.
#include "offload/net/input.h"

#include "offload/chess/generate.h"
#include "offload/net/history.h"
#include "offload/net/persistent.h"
#include "offload/platform/simt/lanes.h"

void replay_games(const Device *device, const GameRecord *games, const rk_move *moves,
                  uint32_t count, int format, rk_history fill, GamePosition *replayed,
                  History *histories, MoveLists lists) {
  TIMED_KERNEL(device);
  // Both jobs are serial and branchy, so a warp has only two active lanes, which do the same job
  // for two games. Even warps replay, and odd warps list moves.
  enum { WARP_GAMES = 2, JOBS = 8, GAMES = JOBS / 2 * WARP_GAMES };
  uint16_t *const legal = lists.moves;
  Span *const spans = lists.spans;
  uint32_t *const used = lists.used;
  const uint32_t blocks = (count + GAMES - 1) / GAMES;
#pragma omp target teams distribute LAUNCH(device, blocks, 2)                                      \
    is_device_ptr(games, moves, replayed, histories, legal, spans, used)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int job = warp_index(); job < JOBS; job += WARPS) {
      for (int game = lane_index(); game < WARP_GAMES; game += LANES) {
        const uint32_t i = block * GAMES + job / 2 * WARP_GAMES + game;
        if (i >= count) break;
        const GameRecord record = games[i];
        if (job % 2 == 0) {
          GamePosition *const own = replayed + record.first_move + i;
          replay(&record, moves + record.first_move, own);
          write_history(own + record.length, format, fill, repeats_in_replay, &histories[i]);
        } else {
          const uint32_t found = list_moves(record.last, legal + (size_t)i * MAX_MOVES);
          spans[i] = (Span){atomic_add_32(used, found), found};
        }
      }
    }
  }
}

typedef Bitboard Masks[MAX_PLANES];

// The threads first compute each plane's bitboard into team memory. Then each thread expands one
// vector of channels over the eight squares of one rank.
INLINE void write_position(const History *history, int format, int planes, int width, size_t first,
                           Dtype dtype, void *output, Masks masks) {
  for (int plane = team_thread(); plane < width; plane += TEAM_THREADS)
    masks[plane] = plane < planes ? plane_mask(history, format, plane) : 0;
  team_barrier();
  enum { RANK = 8 };
  const int vectors = width / VECTOR_SIZE;
  for (int item = team_thread(); item < vectors * 64 / RANK; item += TEAM_THREADS) {
    const PlaneVector own = plane_vector(history, masks, item % vectors * VECTOR_SIZE);
    for (int square = item / vectors * RANK, i = 0; i < RANK; i++, square++)
      store_vector(output, first + (square * width + own.plane), dtype,
                   planes_at(&own, square, true));
  }
}

void write_planes(const Device *device, const History *histories, uint32_t count, int format,
                  int planes, int width, Dtype dtype, void *output) {
  TIMED_KERNEL(device);
#pragma omp target teams distribute LAUNCH(device, count, 4) is_device_ptr(histories, output)
  for (uint32_t i = 0; i < count; i++) {
    TEAM_VARIABLE(Masks, masks)
#pragma omp parallel num_threads(WHOLE_TEAM)
    write_position(&histories[i], format, planes, width, (size_t)i * 64 * width, dtype, output,
                   masks);
  }
}

void planes_item(const ScheduledTask *shared, int item, void *memory) {
  ITEM_NEEDS(Masks);
  const ScheduledTask scheduled = *shared;
  const Task *const task = &scheduled.task;
  const Step *const step = &task->step;
  grid_wait(scheduled.wait);
  for (uint32_t i = item; i < task->positions; i += scheduled.items) {
    write_position((const History *)task->inputs[0] + i, step->planes.format, step->planes.count,
                   step->width, (size_t)i * 64 * step->width, DTYPE_FP16, task->output, memory);
    team_barrier();
  }
}

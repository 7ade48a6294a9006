// The host's side of the breadth-first walk of the game tree: its budget of device memory, its
// stored plies, and the listing of their moves in batches.
#pragma once

#include "offload/perft/kernels.h"

// A block of device memory that counts against the budget.
typedef struct {
  void *memory;
  size_t bytes;
} Buffer;

// A part of the whole count's progress, which goes from 0 to 1.
typedef struct {
  double begin, end;
} Interval;

static inline double point_in(Interval whole, uint64_t done, uint64_t total) {
  if (done >= total) return whole.end;
  return whole.begin + (whole.end - whole.begin) * (double)done / (double)total;
}

static inline Interval part_of(Interval whole, uint64_t first, uint64_t end, uint64_t total) {
  return (Interval){point_in(whole, first, total), point_in(whole, end, total)};
}

// Why the walk has failed, if it is for lack of budget.
typedef struct {
  bool happened;
  int ply;         // the one that had to fit and did not; 0 if something else found no room
  uint32_t stored; // the positions of that ply that did fit
} Shortage;

typedef struct {
  const Device *device;
  const rk_perft_options *options;
  rk_message *message;
  bool paths, roots;  // which of a Level's optional arrays are in use
  bool lists, merges; // whether any ply is expanded in batches, and any in chunks
  bool by_position;   // sort edges by the whole position, even where that is not needed

  size_t budget, available;
  uint32_t batch;     // the most edges in a launch
  size_t chunk_bytes; // the size of a chunk, unless one bucket needs more
  Buffer counters, edges, chunk;

  double done; // the progress that was last reported
  Shortage shortage;
  double sizes[RK_MAX_DEPTH + 1]; // of the merged plies so far. That of a shortage is an estimate
} Walk;

// A level in device memory.
typedef struct {
  int number;      // of plies from the games
  bool merge;      // equal positions become one
  Pattern pattern; // positions that cannot reach it are dropped
  Level level;
  uint32_t length, capacity;
  Interval progress;
  Buffer boards, paths, roots;
} Ply;

// An iterator over the moves of a ply.
typedef struct {
  const Ply *ply;
  uint32_t next;    // the first position whose moves are still to come
  double branching; // the moves a position in the last batch, to size the next
} Cursor;

// One batch of edges, in walk->edges. Their parent numbers index `parents`.
typedef struct {
  Level parents;
  uint32_t parent_count, edge_count;
} Batch;

// The caller first sets the fields from `device` to `by_position`.
rk_status start_walk(Walk *walk);
void end_walk(Walk *walk);

// Makes `buffer` hold at least `bytes`. Its contents are lost if it grows.
rk_status reserve(Walk *walk, Buffer *buffer, size_t bytes);
void release(Walk *walk, Buffer *buffer);

// The free part of the budget, less what batches and chunks may still need.
size_t spare_bytes(const Walk *walk);

// Reports the progress, which never falls: with 0 it only asks whether to go on.
rk_status report_done(Walk *walk, double done);

// Fails if a count has overflowed.
rk_status read_counters(Walk *walk, Counters *counters);

// The first ply: the last position of each game, with one path.
rk_status load_games(Walk *walk, const rk_game *const *games, uint32_t count, Interval progress,
                     Ply *ply);

// Of one position in a Level.
size_t level_bytes(const Walk *walk);
rk_status allocate_ply(Walk *walk, size_t capacity, Ply *ply);
void close_ply(Walk *walk, Ply *ply);

// Gives back the unused end of a ply that will not be filled again, if that is worth a copy.
rk_status shrink_ply(Walk *walk, Ply *ply);

Level level_from(Level level, uint32_t first);

// The number of moves from a ply, or a number above `enough`.
rk_status count_children(Walk *walk, const Ply *ply, size_t enough, size_t *children);

// Lists the moves of the next positions: of at most `max_parents`, and at most `max_edges`.
rk_status next_batch(Walk *walk, Cursor *cursor, uint32_t max_parents, uint32_t max_edges,
                     Batch *batch);

#include "offload/perft/walk.h"

#include <stdlib.h>

#include "offload/chess/convert.h"
#include "src/core/backend.h"
#include "src/core/count.h"
#include "src/core/message.h"
#include "src/core/sizes.h"

enum {
  // Edges in a launch: about 10 ms of work for a large GPU, or for each thread of a CPU.
  GPU_BATCH = 1 << 25,
  THREAD_BATCH = 1 << 16,
  MIN_BATCH = MAX_MOVES,

  CHUNK_EDGE_BYTES = 32, // about, with the edge's share of its parent
};

rk_status reserve(Walk *walk, Buffer *buffer, size_t bytes) {
  if (bytes <= buffer->bytes) return RK_OK;
  release(walk, buffer);
  if (bytes > walk->available) {
    walk->shortage = (Shortage){true};
    return failure(walk->message, RK_FAILURE,
                   "%zu bytes of memory are too few for this depth: raise `memory`", walk->budget);
  }
  buffer->memory = device_alloc(walk->device, bytes);
  if (!buffer->memory)
    return failure(walk->message, RK_FAILURE, "there is no room for %zu bytes: lower `memory`",
                   bytes);
  buffer->bytes = bytes;
  walk->available -= bytes;
  return RK_OK;
}

void release(Walk *walk, Buffer *buffer) {
  device_free(walk->device, buffer->memory);
  walk->available += buffer->bytes;
  *buffer = (Buffer){0};
}

// A batch has its edges, and its parents' counts.
size_t spare_bytes(const Walk *walk) {
  const size_t batch_bytes = walk->batch * (sizeof(TreeEdge) + sizeof(uint32_t));
  const size_t kept =
      (walk->lists ? batch_bytes - walk->edges.bytes : 0) +
      (walk->merges ? most(walk->chunk_bytes, walk->chunk.bytes) - walk->chunk.bytes : 0);
  return walk->available > kept ? walk->available - kept : 0;
}

rk_status start_walk(Walk *walk) {
  const Device *const device = walk->device;
  walk->budget = walk->options->memory ? walk->options->memory : device_default_memory(device);
  walk->available = walk->budget;
  const size_t wanted = device->gpu ? GPU_BATCH : (size_t)THREAD_BATCH * device->teams;
  walk->batch = (uint32_t)most(least(wanted, walk->budget / 128), MIN_BATCH);
  walk->chunk_bytes = most(least(wanted, walk->budget / 256), MIN_BATCH) * CHUNK_EDGE_BYTES;
  const rk_status status = reserve(walk, &walk->counters, sizeof(Counters));
  if (status == RK_OK) device_zero(device, walk->counters.memory, sizeof(Counters));
  return status;
}

void end_walk(Walk *walk) {
  release(walk, &walk->counters);
  release(walk, &walk->edges);
  release(walk, &walk->chunk);
}

rk_status report_done(Walk *walk, double done) {
  if (done > walk->done) walk->done = done;
  return report_progress(walk->options, walk->done, walk->message);
}

rk_status read_counters(Walk *walk, Counters *counters) {
  if (!device_download(walk->device, counters, walk->counters.memory, sizeof *counters))
    return device_lost(walk->device, walk->message);
  return counters->overflows ? count_overflowed(walk->message) : RK_OK;
}

size_t level_bytes(const Walk *walk) {
  return sizeof(Board) + (walk->paths ? sizeof(rk_count) : 0) +
         (walk->roots ? sizeof(uint32_t) : 0);
}

rk_status allocate_ply(Walk *walk, size_t capacity, Ply *ply) {
  capacity = most(capacity, 1); // so that no array is NULL
  rk_status status = reserve(walk, &ply->boards, capacity * sizeof(Board));
  if (status == RK_OK && walk->paths)
    status = reserve(walk, &ply->paths, capacity * sizeof(rk_count));
  if (status == RK_OK && walk->roots)
    status = reserve(walk, &ply->roots, capacity * sizeof(uint32_t));
  ply->level = (Level){ply->boards.memory, ply->paths.memory, ply->roots.memory};
  ply->capacity = (uint32_t)capacity;
  return status;
}

void close_ply(Walk *walk, Ply *ply) {
  release(walk, &ply->boards);
  release(walk, &ply->paths);
  release(walk, &ply->roots);
}

static rk_status shrink(Walk *walk, Buffer *buffer, size_t bytes) {
  if (!buffer->memory || bytes > walk->available) return RK_OK;
  Buffer smaller = {0};
  const rk_status status = reserve(walk, &smaller, bytes);
  if (status != RK_OK) return status;
  const bool copied = device_copy(walk->device, smaller.memory, buffer->memory, bytes);
  release(walk, buffer);
  *buffer = smaller;
  return copied ? RK_OK : device_lost(walk->device, walk->message);
}

rk_status shrink_ply(Walk *walk, Ply *ply) {
  const size_t length = ply->length, unused = ply->capacity - length;
  if (unused < length / 4 || unused * level_bytes(walk) < walk->budget / 16) return RK_OK;
  rk_status status = shrink(walk, &ply->roots, length * sizeof(uint32_t));
  if (status == RK_OK) status = shrink(walk, &ply->paths, length * sizeof(rk_count));
  if (status == RK_OK) status = shrink(walk, &ply->boards, length * sizeof(Board));
  ply->level = (Level){ply->boards.memory, ply->paths.memory, ply->roots.memory};
  ply->capacity = ply->length;
  return status;
}

rk_status load_games(Walk *walk, const rk_game *const *games, uint32_t count, Interval progress,
                     Ply *ply) {
  *ply = (Ply){.length = count, .progress = progress};
  walk->sizes[0] = count;
  const rk_status status = allocate_ply(walk, count, ply);
  if (status != RK_OK) return status;
  Board *const boards = malloc(count * (sizeof(Board) + sizeof(rk_count) + sizeof(uint32_t)));
  if (!boards) return out_of_memory(walk->message);
  rk_count *const paths = (rk_count *)(boards + count);
  uint32_t *const roots = (uint32_t *)(paths + count);
  for (uint32_t i = 0; i < count; i++) {
    boards[i] = board_of(&games[i]->last);
    paths[i] = (rk_count){1, 0};
    roots[i] = i;
  }
  const bool copied = device_upload(walk->device, ply->level.boards, boards, ply->boards.bytes) &&
                      device_upload(walk->device, ply->level.paths, paths, ply->paths.bytes) &&
                      device_upload(walk->device, ply->level.roots, roots, ply->roots.bytes);
  free(boards);
  return copied ? RK_OK : device_lost(walk->device, walk->message);
}

Level level_from(Level level, uint32_t first) {
  return (Level){level.boards + first, level.paths ? level.paths + first : NULL,
                 level.roots ? level.roots + first : NULL};
}

// Lists into `capacity` edges, and gives the number of moves whether or not they fit.
static rk_status list(Walk *walk, const Board *boards, uint32_t count, uint32_t capacity,
                      uint32_t *moves) {
  Counters *const on_device = walk->counters.memory;
  Counters counters = {0};
  device_zero(walk->device, &on_device->edges, sizeof on_device->edges);
  list_edges(walk->device, boards, count, walk->edges.memory, capacity, &on_device->edges, NULL);
  const rk_status status = read_counters(walk, &counters);
  *moves = counters.edges;
  return status;
}

rk_status count_children(Walk *walk, const Ply *ply, size_t enough, size_t *children) {
  rk_status status = RK_OK;
  *children = 0;
  for (uint32_t first = 0; status == RK_OK && first < ply->length && *children <= enough;) {
    const uint32_t count = least(ply->length - first, least(walk->batch, MAX_LISTED_BOARDS));
    uint32_t moves = 0;
    status = list(walk, ply->level.boards + first, count, 0, &moves);
    if (status == RK_OK) status = report_done(walk, 0);
    *children += moves;
    first += count;
  }
  return status;
}

// The moves are not counted first. If they prove too many, fewer parents are listed again.
rk_status next_batch(Walk *walk, Cursor *cursor, uint32_t max_parents, uint32_t max_edges,
                     Batch *batch) {
  const Ply *const ply = cursor->ply;
  const uint32_t capacity = least(max_edges, walk->batch);
  size_t count = least(ply->length - cursor->next, least(max_parents, MAX_LISTED_BOARDS));
  if (cursor->branching == 0) cursor->branching = 1;
  for (;;) {
    if ((double)count * cursor->branching > capacity)
      count = most((size_t)(0.9 * capacity / cursor->branching), 1);
    *batch = (Batch){level_from(ply->level, cursor->next), (uint32_t)count, 0};
    const uint32_t held = least(walk->edges.bytes / sizeof(TreeEdge), capacity);
    rk_status status = list(walk, batch->parents.boards, count, held, &batch->edge_count);
    if (status != RK_OK) return status;
    cursor->branching = (double)batch->edge_count / (double)count;
    if (batch->edge_count <= held) break;
    if (count == 1 && batch->edge_count > capacity) {
      *batch = (Batch){0};
      return RK_OK;
    }
    const size_t wanted = least(2 * (size_t)batch->edge_count, walk->batch);
    status = reserve(walk, &walk->edges, wanted * sizeof(TreeEdge));
    if (status != RK_OK) return status;
  }
  cursor->next += count;
  return RK_OK;
}

#include "offload/perft/expansion.h"

#include <stdlib.h>

#include "src/core/array.h"
#include "src/core/message.h"
#include "src/core/sizes.h"

enum {
  MAX_POSITIONS = 3U << 29,
  MIN_MERGED_PLY = 512,     // positions. A ply that is not merged has room for MAX_MOVES
  MIN_PLY_BYTES = 40 << 10, // with its buckets and groups
};

static size_t room_for_ply(const Walk *walk, Outlook outlook) {
  const size_t spare = spare_bytes(walk);
  // The parents of a whole ply are freed, so the later plies have their room.
  const size_t kept = outlook.whole ? 0 : (size_t)outlook.later * MIN_PLY_BYTES;
  return spare > kept ? spare - kept : 0;
}

// Without merging, a part larger than a batch gains nothing.
static rk_status open_unmerged(Walk *walk, const Ply *parents, Ply *children, Expansion *self) {
  const size_t room = room_for_ply(walk, self->outlook) / level_bytes(walk);
  const size_t later = self->outlook.later;
  const size_t limit = most(least(later ? room / 2 : room, walk->batch), MAX_MOVES);
  size_t capacity = 0;
  const rk_status status = count_children(walk, parents, limit, &capacity);
  if (status != RK_OK) return status;
  self->partial = capacity > limit;
  if (self->partial) capacity = most(least(limit, room / (later + 1)), MAX_MOVES);
  return allocate_ply(walk, capacity, children);
}

// The bytes for a merged ply and its links, which can need at most `wanted`.
static size_t merged_share(const Walk *walk, Outlook outlook, size_t wanted) {
  const size_t room = room_for_ply(walk, outlook);
  if (outlook.whole) return outlook.later_merges == 1 ? room - room / 8 : room / 2;
  if (wanted <= room / 2) return wanted;
  // If each ply only just failed to fit, the parts would multiply at every ply. So a ply gets at
  // least a quarter of the free memory.
  return room / least(outlook.later + 2, 4);
}

static rk_status open_merged(Walk *walk, const Ply *parents, Ply *children, Expansion *self) {
  const Outlook outlook = self->outlook;
  const Chunks *const chunks = &self->chunks;
  const size_t each = level_bytes(walk) + outlook.sum_bytes;
  const size_t max_edges =
      outlook.whole ? SIZE_MAX : most(room_for_ply(walk, outlook) / each / 8, MIN_MERGED_PLY);
  rk_status status =
      open_chunks(walk, parents, parents->level, max_edges, outlook.whole ? 6 : 12, &self->chunks);
  if (status != RK_OK) return status;

  // With no later merging, large parts gain nothing.
  const size_t useful =
      least(chunks->edges, outlook.later_merges ? MAX_POSITIONS : 2 * (size_t)walk->batch);
  const size_t all_links = outlook.keeps_links ? link_bytes(chunks->edges, chunks->groups) : 0;
  const size_t share = merged_share(walk, outlook, useful * each + all_links);
  size_t links = least(all_links, share / 2);
  size_t capacity = least(useful, most((share - links) / each, MIN_MERGED_PLY));
  if (!outlook.whole) {
    capacity = most(capacity, chunks->most_edges);
    links = least(all_links, most(links, link_bytes(chunks->most_edges, chunks->most_groups)));
  }
  self->partial = !outlook.whole && capacity < chunks->edges;
  status = reserve(walk, &self->links, links);
  return status == RK_OK ? allocate_ply(walk, capacity, children) : status;
}

rk_status open_expansion(Walk *walk, const Ply *parents, Outlook outlook, Ply *children,
                         Expansion *expansion) {
  *expansion = (Expansion){outlook, .cursor = {parents}};
  children->number = parents->number + 1;
  return (children->merge ? open_merged : open_unmerged)(walk, parents, children, expansion);
}

void close_expansion(Walk *walk, Expansion *expansion) {
  close_chunks(walk, &expansion->chunks);
  release(walk, &expansion->links);
  free(expansion->kept);
  expansion->kept = NULL;
}

// Launches shrink with the free space, and the last eighth of it is not worth them.
static bool nearly_full(const Walk *walk, const Expansion *self, const Ply *ply) {
  return self->partial && ply->capacity - ply->length < least(ply->capacity, walk->batch) / 8;
}

static rk_status fill_unmerged(Walk *walk, Expansion *self, Ply *ply) {
  Cursor *const cursor = &self->cursor;
  const Ply *const parents = cursor->ply;
  Counters *const on_device = walk->counters.memory;
  const bool filters = has_constraints(ply->pattern);
  if (filters) device_zero(walk->device, &on_device->positions, sizeof on_device->positions);
  ply->progress.begin = point_in(parents->progress, cursor->next, parents->length);
  rk_status status = RK_OK;
  while (status == RK_OK && cursor->next < parents->length && !nearly_full(walk, self, ply)) {
    Batch batch;
    status = next_batch(walk, cursor, UINT32_MAX, ply->capacity - ply->length, &batch);
    if (status != RK_OK || batch.parent_count == 0) break;
    if (filters) {
      Counters counters = {0};
      filter_edges(walk->device, batch.parents, walk->edges.memory, batch.edge_count, ply->pattern,
                   ply->level, &on_device->positions);
      status = read_counters(walk, &counters);
      ply->length = counters.positions;
    } else {
      play_edges(walk->device, batch.parents, walk->edges.memory, batch.edge_count,
                 level_from(ply->level, ply->length));
      ply->length += batch.edge_count;
    }
    if (status == RK_OK) status = report_done(walk, 0);
  }
  ply->progress.end = point_in(parents->progress, cursor->next, parents->length);
  self->ended = cursor->next == parents->length;
  return status;
}

// Appends the next chunk's positions to the ply, or sets `*full` and leaves the chunk to come
// again.
static rk_status store_chunk(Walk *walk, Expansion *self, Ply *ply, bool *full) {
  const bool keeps = self->outlook.keeps_links;
  const size_t room = ply->capacity - ply->length;
  const size_t link_room = keeps ? self->links.bytes - self->link_bytes : SIZE_MAX;
  Chunk chunk;
  rk_status status = next_chunk(walk, &self->chunks, room, link_room, &chunk);
  const size_t bytes = link_bytes(chunk.range.edges, chunk.range.groups);
  *full = bytes > link_room;
  if (status != RK_OK || *full) return status;
  if (keeps) {
    chunk.origins = (Origin *)((char *)self->links.memory + self->link_bytes);
    chunk.links = (uint32_t *)(chunk.origins + chunk.range.groups);
  }
  uint32_t positions = 0;
  status = find_distinct(walk, &self->chunks, chunk, ply->pattern, &positions);
  *full = positions > room;
  if (status != RK_OK || *full) return status;

  if (keeps) {
    if (!GROW(self->kept, self->kept_capacity, self->kept_count + 1))
      return out_of_memory(walk->message);
    self->kept[self->kept_count++] = (KeptChunk){chunk, ply->length};
    self->link_bytes += bytes;
  }
  const Level children = level_from(ply->level, ply->length);
  play_edges(walk->device, chunk.parents, chunk.distinct, positions, children);
  if (children.paths) join_paths(walk->device, chunk, children.paths, walk->counters.memory);
  ply->length += positions;
  self->chunks.next = chunk.range.end;
  return report_done(walk, 0);
}

static rk_status fill_merged(Walk *walk, Expansion *self, Ply *ply) {
  Chunks *const chunks = &self->chunks;
  self->kept_count = self->link_bytes = 0;
  ply->progress.begin = chunks_progress(chunks);
  rk_status status = RK_OK;
  for (bool full = false; status == RK_OK && !full && !chunks_ended(chunks);) {
    status = store_chunk(walk, self, ply, &full);
    full |= nearly_full(walk, self, ply);
  }
  ply->progress.end = chunks_progress(chunks);
  self->ended = chunks_ended(chunks);
  // Buckets are in the order of a hash, so those so far are a fair sample.
  const double done = (double)chunks->starts[chunks->next].edges;
  walk->sizes[ply->number] = done > 0 ? ply->length * ((double)chunks->edges / done) : 0;
  if (self->ended) close_chunks(walk, chunks);
  if (status == RK_OK && walk->paths) status = read_counters(walk, &(Counters){0});
  if (status != RK_OK || self->ended || !self->outlook.whole) return status;
  walk->shortage = (Shortage){true, ply->number, ply->length};
  return failure(walk->message, RK_FAILURE, "ply %d does not fit in %zu bytes: raise `memory`",
                 ply->number, walk->budget);
}

rk_status fill_ply(Walk *walk, Expansion *expansion, Ply *children) {
  children->length = 0;
  return (children->merge ? fill_merged : fill_unmerged)(walk, expansion, children);
}

void carry_back(Walk *walk, const Expansion *expansion, Sums children, Sums parents) {
  for (size_t i = 0; i < expansion->kept_count; i++) {
    const KeptChunk *const kept = &expansion->kept[i];
    sum_children(walk->device, kept->chunk, sums_from(children, kept->first_child), parents,
                 walk->counters.memory);
  }
}

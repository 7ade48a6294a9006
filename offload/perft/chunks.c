#include "offload/perft/chunks.h"

#include <stdlib.h>

#include "src/core/message.h"
#include "src/core/sizes.h"

enum {
  USUAL_MOVES = 32,
  BUCKET_EDGES = 1 << 14, // on average, where memory is no limit
  CHUNK_BUCKETS = 8,      // on average at least, so that the largest fits
  MAX_BUCKETS = 1 << 19,
  MAX_PLACED_GROUPS = INT32_MAX,
};

static size_t chunk_bytes(const Walk *walk, uint64_t edges, uint64_t groups) {
  const size_t slots = edges + edges / 2 + 1;
  return groups * level_bytes(walk) + 2 * edges * sizeof(TreeEdge) + link_bytes(edges, groups) +
         slots * sizeof(uint32_t) + sizeof(ChunkCounters);
}

// Counts or places the groups of all the parents.
static rk_status sort_parents(Walk *walk, const Chunks *chunks, bool place) {
  const uint32_t length = chunks->ply->length;
  rk_status status = RK_OK;
  for (uint32_t first = 0; status == RK_OK && first < length; first += walk->batch) {
    const uint32_t count = least(length - first, walk->batch);
    if (place)
      place_groups(walk->device, chunks->parents, first, count, chunks->buckets, chunks->placed,
                   chunks->group_memory.memory);
    else
      count_groups(walk->device, chunks->parents, first, count, chunks->buckets);
    status = report_done(walk, 0);
  }
  return status;
}

// Turns the buckets' sizes into their starts, and gives the most edges that one has.
static uint64_t add_up_buckets(Chunks *chunks) {
  uint64_t most_edges = 0;
  chunks->edges = chunks->groups = chunks->most_groups = 0;
  for (uint32_t i = 0; i <= chunks->buckets.count; i++) {
    const Bucket size = chunks->starts[i];
    const uint32_t front = (uint32_t)chunks->groups;
    chunks->starts[i] = (Bucket){chunks->edges, front, front + size.back};
    chunks->edges += size.edges;
    chunks->groups += size.back;
    most_edges = most(most_edges, size.edges);
    chunks->most_groups = most(chunks->most_groups, size.back);
  }
  return most_edges;
}

static rk_status size_buckets(Walk *walk, Chunks *chunks, uint64_t expected, bool by_position) {
  const size_t edge_bytes = chunk_bytes(walk, 1, 1) - chunk_bytes(walk, 0, 0);
  const size_t each = least(walk->chunk_bytes / edge_bytes / CHUNK_BUCKETS, BUCKET_EDGES);
  const uint32_t count = least(expected / each + 1, MAX_BUCKETS);
  const size_t bytes = (count + 1) * sizeof(Bucket);
  free(chunks->starts);
  chunks->starts = malloc(bytes);
  if (!chunks->starts) return out_of_memory(walk->message);
  rk_status status = reserve(walk, &chunks->bucket_memory, bytes);
  if (status != RK_OK) return status;
  chunks->buckets = (Buckets){chunks->bucket_memory.memory, count, by_position};
  device_zero(walk->device, chunks->buckets.items, bytes);
  status = sort_parents(walk, chunks, false);
  if (status != RK_OK) return status;
  if (!device_download(walk->device, chunks->starts, chunks->buckets.items, bytes))
    return device_lost(walk->device, walk->message);
  chunks->most_edges = least(add_up_buckets(chunks), MAX_CHUNK_EDGES + 1);
  if (!device_upload(walk->device, chunks->buckets.items, chunks->starts, bytes))
    return device_lost(walk->device, walk->message);
  return RK_OK;
}

static size_t largest_bucket_bytes(const Walk *walk, const Chunks *chunks) {
  return chunk_bytes(walk, chunks->most_edges, chunks->most_groups);
}

static bool buckets_fit(const Walk *walk, const Chunks *chunks, size_t max_edges) {
  const size_t max_bytes = most(walk->chunk_bytes, walk->chunk.bytes) + spare_bytes(walk) / 8;
  return chunks->most_edges <= least(max_edges, MAX_CHUNK_EDGES) &&
         largest_bucket_bytes(walk, chunks) <= max_bytes;
}

rk_status open_chunks(Walk *walk, const Ply *ply, Level parents, size_t max_edges, size_t divisor,
                      Chunks *chunks) {
  *chunks = (Chunks){ply, parents};
  rk_status status =
      size_buckets(walk, chunks, (uint64_t)ply->length * USUAL_MOVES, walk->by_position);
  // The side that waits may have too few placements, as a bare king has.
  if (status == RK_OK && !buckets_fit(walk, chunks, max_edges))
    status = size_buckets(walk, chunks, chunks->edges, true);
  if (status != RK_OK) return status;
  if (chunks->most_edges > MAX_CHUNK_EDGES)
    return failure(walk->message, RK_FAILURE, "too many moves lead to one position");

  const size_t all = chunk_bytes(walk, chunks->edges, chunks->groups);
  status = reserve(walk, &walk->chunk,
                   least(all, most(walk->chunk_bytes, largest_bucket_bytes(walk, chunks))));
  const size_t allowed = least(spare_bytes(walk) / divisor / sizeof(EdgeGroup), MAX_PLACED_GROUPS);
  const size_t groups = least(chunks->groups, most(allowed, most(chunks->most_groups, MAX_MOVES)));
  return status == RK_OK ? reserve(walk, &chunks->group_memory, groups * sizeof(EdgeGroup))
                         : status;
}

void close_chunks(Walk *walk, Chunks *chunks) {
  release(walk, &chunks->bucket_memory);
  release(walk, &chunks->group_memory);
  free(chunks->starts);
  chunks->starts = NULL;
}

static BucketRange range_of(const Chunks *chunks, uint32_t first, uint32_t end) {
  const Bucket from = chunks->starts[first], to = chunks->starts[end];
  return (BucketRange){
      first, end, from.front, to.front - from.front, from.edges, to.edges - from.edges};
}

static rk_status place_next_groups(Walk *walk, Chunks *chunks) {
  const size_t room = chunks->group_memory.bytes / sizeof(EdgeGroup);
  uint32_t end = chunks->next + 1;
  while (end < chunks->buckets.count && range_of(chunks, chunks->next, end + 1).groups <= room)
    end++;
  chunks->placed = range_of(chunks, chunks->next, end);
  return sort_parents(walk, chunks, true);
}

static void *take_bytes(char **memory, size_t bytes) {
  *memory += bytes;
  return *memory - bytes;
}

// The arrays are in falling order of their alignment. The counters follow the slots.
static Chunk lay_out_chunk(const Chunks *chunks, BucketRange range, char *memory) {
  const size_t groups = range.groups, edges = range.edges;
  Chunk chunk = {range};
  chunk.parents.boards = take_bytes(&memory, groups * sizeof(Board));
  if (chunks->parents.paths) chunk.parents.paths = take_bytes(&memory, groups * sizeof(rk_count));
  chunk.edges = take_bytes(&memory, edges * sizeof(TreeEdge));
  chunk.distinct = take_bytes(&memory, edges * sizeof(TreeEdge));
  if (chunks->parents.roots) chunk.parents.roots = take_bytes(&memory, groups * sizeof(uint32_t));
  chunk.origins = take_bytes(&memory, groups * sizeof(Origin));
  chunk.links = take_bytes(&memory, edges * sizeof(uint32_t));
  chunk.slots = take_bytes(&memory, (slots_for(edges) + 1) * sizeof(uint32_t));
  chunk.counters = take_bytes(&memory, sizeof(ChunkCounters));
  return chunk;
}

rk_status next_chunk(Walk *walk, Chunks *chunks, size_t max_edges, size_t max_link_bytes,
                     Chunk *chunk) {
  const rk_status status =
      chunks->next >= chunks->placed.end ? place_next_groups(walk, chunks) : RK_OK;
  uint32_t end = chunks->next + 1;
  for (; end < chunks->placed.end; end++) {
    const BucketRange longer = range_of(chunks, chunks->next, end + 1);
    if (longer.edges > least(max_edges, MAX_CHUNK_EDGES) ||
        link_bytes(longer.edges, longer.groups) > max_link_bytes ||
        chunk_bytes(walk, longer.edges, longer.groups) > walk->chunk.bytes)
      break;
  }
  *chunk = lay_out_chunk(chunks, range_of(chunks, chunks->next, end), walk->chunk.memory);
  return status;
}

rk_status find_distinct(Walk *walk, const Chunks *chunks, Chunk chunk, Pattern pattern,
                        uint32_t *positions) {
  const EdgeGroup *const placed = chunks->group_memory.memory;
  device_zero(walk->device, chunk.slots, (char *)(chunk.counters + 1) - (char *)chunk.slots);
  list_chunk(walk->device, chunks->parents,
             placed + (chunk.range.first_group - chunks->placed.first_group), chunk);
  if (has_constraints(pattern)) prune_chunk(walk->device, chunk, pattern);
  merge_chunk(walk->device, chunk, chunks->buckets);
  if (device_download(walk->device, positions, &chunk.counters->positions, sizeof *positions))
    return RK_OK;
  return device_lost(walk->device, walk->message);
}

// The host's side of merge.h: an iterator over the edges of a ply, in chunks that merge alone.
#pragma once

#include "offload/perft/merge.h"
#include "offload/perft/walk.h"

typedef struct {
  const Ply *ply;
  Level parents; // the ply's, without the arrays that the chunks need not copy
  Buckets buckets;
  Bucket *starts; // the host's copy, of where each bucket starts
  uint64_t edges, groups;
  uint32_t most_edges, most_groups; // of any bucket
  BucketRange placed;               // the buckets whose groups are in `group_memory`
  uint32_t next;                    // the first bucket that is still to come. The caller moves it
  Buffer bucket_memory, group_memory;
} Chunks;

// Sizes the buckets of a ply's edges, if it can with at most `max_edges` in each. Their groups take
// at most the spare memory divided by `divisor`. If they need more, the parents are read several
// times, but each edge is still listed and merged once. Close it after a failure too.
rk_status open_chunks(Walk *walk, const Ply *ply, Level parents, size_t max_edges, size_t divisor,
                      Chunks *chunks);
void close_chunks(Walk *walk, Chunks *chunks);

static inline bool chunks_ended(const Chunks *chunks) {
  return chunks->starts[chunks->next].edges == chunks->edges;
}

static inline double chunks_progress(const Chunks *chunks) {
  return point_in(chunks->ply->progress, chunks->starts[chunks->next].edges, chunks->edges);
}

// The size of a chunk's origins and links.
static inline size_t link_bytes(uint64_t edges, uint64_t groups) {
  return edges * sizeof(uint32_t) + groups * sizeof(Origin);
}

// Chooses the next buckets and lays their chunk out in walk->chunk. Unless it is one bucket, it has
// at most `max_edges`, and at most `max_link_bytes`.
rk_status next_chunk(Walk *walk, Chunks *chunks, size_t max_edges, size_t max_link_bytes,
                     Chunk *chunk);

// Lists and merges the chunk's edges, and gives the number of their distinct positions.
rk_status find_distinct(Walk *walk, const Chunks *chunks, Chunk chunk, Pattern pattern,
                        uint32_t *positions);

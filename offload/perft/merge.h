// The kernels that merge a ply's transpositions. All pointers are to device memory.
//
// A ply's edges are first sorted into buckets, so that all edges to one position are in one bucket.
// Any run of whole buckets, a chunk, can then be merged alone, with a hash table that lasts only as
// long as the chunk. A bucket has its own part of that table, which is small enough for the cache.
//
// An edge's bucket is a hash of the pieces of the side that does not move. Only a capture changes
// those, so all of a parent's other moves are in one bucket, and are sorted as one item.
#pragma once

#include "offload/perft/kernels.h"

// The `count` edges from one parent to one bucket: `move`, or with ALL_NON_CAPTURES, all those.
typedef struct {
  _Alignas(8) uint32_t parent;
  uint16_t move, count;
} EdgeGroup;

enum { ALL_NON_CAPTURES = 0 };

// count_groups leaves the bucket's numbers of edges in `edges`, and of groups in `back`. The later
// kernels need the number of its first edge there, and the range of its groups in `front` and
// `back`, modulo 2^32. One more bucket after the last then has the total of the edges.
typedef struct {
  uint64_t edges;
  uint32_t front, back;
} Bucket;

typedef struct {
  Bucket *items;
  uint32_t count;
  bool by_position; // hash the whole of each child, so that every edge is a group of its own
} Buckets;

// The buckets from `first` to before `end`, and their groups and edges.
typedef struct {
  uint32_t first, end;
  uint32_t first_group, groups;
  uint64_t first_edge, edges;
} BucketRange;

// Where a group of a chunk came from, and which of the chunk's edges it has.
typedef struct {
  uint32_t parent;
  Span edges;
} Origin;

// The kernels' counters for one chunk, which start at zero.
typedef struct {
  uint32_t edges, positions, taken;
} ChunkCounters;

// A slot of the hash table has an edge's index in this many bits.
enum { EDGE_BITS = 26, MAX_CHUNK_EDGES = (1 << EDGE_BITS) - 1 };

// The table has three slots for two edges, so it cannot fill.
INLINE uint32_t slots_for(uint32_t edges) { return edges + edges / 2; }

typedef struct {
  BucketRange range;
  Level parents;      // [groups]: a copy of each group's parent, which the edges index
  Origin *origins;    // [groups]
  TreeEdge *edges;    // [edges]
  uint32_t *links;    // [edges]: leads to the edge's position, as child_of reads it. May be NULL,
  TreeEdge *distinct; // [positions]: one edge to each position. NULL if `links` is
  uint32_t *slots;    // [slots_for(edges) + 1], zeroed
  ChunkCounters *counters;
} Chunk;

// A count for each position, in one of two widths. The other pointer is NULL.
typedef struct {
  uint32_t *narrow;
  rk_count *wide;
} Sums;

// Adds the moves of `count` positions from `first` on to the sizes of their buckets.
void count_groups(const Device *device, Level parents, uint32_t first, uint32_t count,
                  Buckets buckets);

// Writes the groups of the same positions that fall in `range` to groups[range.groups].
void place_groups(const Device *device, Level parents, uint32_t first, uint32_t count,
                  Buckets buckets, BucketRange range, EdgeGroup *groups);

// Fills the chunk's parents, origins and edges from its groups.
void list_chunk(const Device *device, Level parents, const EdgeGroup *groups, Chunk chunk);

// Marks the edges whose positions cannot reach `pattern`, so that the later kernels pass over them.
void prune_chunk(const Device *device, Chunk chunk, Pattern pattern);

// Fills the chunk's links and distinct edges, and counts its positions. Positions are equal when
// their whole boards and their roots are.
void merge_chunk(const Device *device, Chunk chunk, Buckets buckets);

// paths[positions] has the path counts of the distinct edges. Adds those of the other edges.
void join_paths(const Device *device, Chunk chunk, rk_count *paths, Counters *counters);

// Adds the count of each edge's position, from `children`, to that of its parent in `parents`. Of
// the chunk it needs only the origins and links. Narrow parents need narrow children.
void sum_children(const Device *device, Chunk chunk, Sums children, Sums parents,
                  Counters *counters);

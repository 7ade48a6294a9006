// Finds the edges of a chunk that lead to one position, and moves counts along them.
//
// The hash table has open addressing and linear probing. A slot holds an edge's index and not a
// board, so it is filled by one compare-and-swap and no thread waits for another. A thread that
// meets a slot with its own hash bits plays that edge too, and compares the whole boards.
#include "offload/perft/merge.h"

#include "offload/perft/count128.h"
#include "offload/perft/position_key.h"

// The edge that took a position's slot has LINK_DISTINCT and the position's index as its link. Any
// other edge to that position has the index of that edge.
#define LINK_DISTINCT ((uint32_t)1 << 31)
#define LINK_DROPPED UINT32_MAX

enum { PRUNED = 0 }; // no move has this number

void prune_chunk(const Device *device, Chunk chunk, Pattern pattern) {
  TIMED_KERNEL(device);
  const Board *const boards = chunk.parents.boards;
  TreeEdge *const edges = chunk.edges;
  const Bitboard we_hold = pattern.we_hold, we_lack = pattern.we_lack;
  const Bitboard they_hold = pattern.they_hold, they_lack = pattern.they_lack;
  const int plies = pattern.plies;
  const uint32_t count = (uint32_t)chunk.range.edges, blocks = block_count(count);
#pragma omp target teams distribute SIZED_LAUNCH(device, blocks) is_device_ptr(boards, edges)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      const uint32_t first = block * BLOCK_ITEMS, end = first + block_length(block, count);
      EACH_ITEM
      for (uint32_t i = first + team_thread(); i < end; i += team_size()) {
        const Board parent = boards[edges[i].parent];
        if (!may_reach(play(parent, edges[i].move),
                       (Pattern){we_hold, we_lack, they_hold, they_lack, plies}))
          edges[i].move = PRUNED;
      }
    }
  }
}

// The index of an edge's position, given an edge's link that is not LINK_DROPPED.
INLINE uint32_t child_of(const uint32_t *links, uint32_t link) {
  return (link & LINK_DISTINCT ? link : links[link]) & ~LINK_DISTINCT;
}

INLINE Key edge_key(Level parents, TreeEdge edge) {
  const Board parent = parents.boards[edge.parent];
  return (Key){play(parent, edge.move), parents.roots ? parents.roots[edge.parent] : 0};
}

// Gives the edge that has the slot of this one's position, which may be itself, or LINK_DROPPED.
INLINE uint32_t claim_slot(Chunk chunk, Buckets buckets, uint32_t own) {
  const TreeEdge edge = chunk.edges[own];
  if (edge.move == PRUNED) return LINK_DROPPED;
  const Key key = edge_key(chunk.parents, edge);
  const uint64_t ours = hash_our_side(key), hash = hash_both_sides(key, ours);
  const Bucket *const bucket =
      &buckets.items[bucket_of(buckets.by_position ? hash : ours, buckets.count)];
  const uint32_t begin = slots_for((uint32_t)(bucket[0].edges - chunk.range.first_edge));
  const uint32_t end = slots_for((uint32_t)(bucket[1].edges - chunk.range.first_edge));
  const uint32_t last = slots_for((uint32_t)chunk.range.edges);
  const uint32_t hash_bits = (uint32_t)(hash >> 32) << EDGE_BITS;

  for (uint32_t at = begin + (uint32_t)((hash & UINT32_MAX) * (end - begin) >> 32);;) {
    // Probing is a loop of its own, so that a warp's threads compare their boards together.
    uint32_t slot;
    do {
      slot = atomic_compare_swap_32(&chunk.slots[at], 0, hash_bits | (own + 1));
      at = at < last ? at + 1 : 0;
    } while (slot != 0 && (slot ^ hash_bits) >> EDGE_BITS);
    if (slot == 0) return own;
    const uint32_t other = (slot & MAX_CHUNK_EDGES) - 1;
    const TreeEdge rival = chunk.edges[other];
    if (same_key(key, edge_key(chunk.parents, rival))) return other;
  }
}

// A team takes several blocks between its barriers, as its warps probe for very different times.
enum { MERGE_ITEMS = 4 * BLOCK_ITEMS };

typedef struct {
  uint32_t links[MERGE_ITEMS]; // with positions numbered within the team
  uint32_t positions, first_position;
} MergeShared;

INLINE void merge_block(Chunk chunk, Buckets buckets, uint32_t first, MergeShared *shared) {
  const uint32_t rest = (uint32_t)chunk.range.edges - first;
  const uint32_t length = rest < MERGE_ITEMS ? rest : MERGE_ITEMS;
  if (team_thread() == 0) shared->positions = 0;
  team_barrier();
  EACH_ITEM
  for (uint32_t i = team_thread(); i < length; i += team_size()) {
    const uint32_t owner = claim_slot(chunk, buckets, first + i);
    shared->links[i] = owner == first + i ? LINK_DISTINCT | team_add(&shared->positions, 1) : owner;
  }
  team_barrier();
  if (team_thread() == 0)
    shared->first_position = atomic_add_32(&chunk.counters->positions, shared->positions);
  if (!chunk.links) return;
  team_barrier();
  EACH_ITEM
  for (uint32_t i = team_thread(); i < length; i += team_size()) {
    uint32_t link = shared->links[i];
    if (link & LINK_DISTINCT && link != LINK_DROPPED) {
      link += shared->first_position;
      chunk.distinct[link & ~LINK_DISTINCT] = chunk.edges[first + i];
    }
    chunk.links[first + i] = link;
  }
}

void merge_chunk(const Device *device, Chunk chunk, Buckets buckets) {
  TIMED_KERNEL(device);
  Board *const boards = chunk.parents.boards;
  uint32_t *const roots = chunk.parents.roots, *const links = chunk.links;
  uint32_t *const slots = chunk.slots;
  TreeEdge *const edges = chunk.edges, *const distinct = chunk.distinct;
  ChunkCounters *const counters = chunk.counters;
  Bucket *const items = buckets.items;
  const uint64_t first_edge = chunk.range.first_edge;
  const uint32_t count = (uint32_t)chunk.range.edges, bucket_count = buckets.count;
  const bool by_position = buckets.by_position;
  const uint32_t blocks = (count + MERGE_ITEMS - 1) / MERGE_ITEMS;
#pragma omp target teams distribute SIZED_LAUNCH(device, blocks)                                   \
    is_device_ptr(boards, roots, links, slots, edges, distinct, counters, items)
  for (uint32_t block = 0; block < blocks; block++) {
    TEAM_VARIABLE(MergeShared, shared)
#pragma omp parallel num_threads(WHOLE_TEAM)
    merge_block((Chunk){{.first_edge = first_edge, .edges = count},
                        {boards, NULL, roots},
                        NULL,
                        edges,
                        links,
                        distinct,
                        slots,
                        counters},
                (Buckets){items, bucket_count, by_position}, block * MERGE_ITEMS, &shared);
  }
}

void join_paths(const Device *device, Chunk chunk, rk_count *paths, Counters *counters) {
  TIMED_KERNEL(device);
  const rk_count *const parent_paths = chunk.parents.paths;
  const TreeEdge *const edges = chunk.edges;
  const uint32_t *const links = chunk.links;
  const uint32_t count = (uint32_t)chunk.range.edges, blocks = block_count(count);
#pragma omp target teams distribute SIZED_LAUNCH(device, blocks)                                   \
    is_device_ptr(parent_paths, edges, links, paths, counters)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      const uint32_t first = block * BLOCK_ITEMS, end = first + block_length(block, count);
      EACH_ITEM
      for (uint32_t i = first + team_thread(); i < end; i += team_size()) {
        if (links[i] & LINK_DISTINCT) continue;
        const rk_count amount = parent_paths[edges[i].parent];
        wide_atomic_add(&paths[child_of(links, links[i])], amount, &counters->overflows);
      }
    }
  }
}

INLINE void sum_group(Origin origin, const uint32_t *links, Sums children, Sums parents,
                      uint32_t *overflows) {
  const uint32_t *const own = links + origin.edges.first;
  rk_count sum = {0, 0};
  if (children.narrow) {
    for (uint32_t i = 0; i < origin.edges.count; i++)
      if (own[i] != LINK_DROPPED) sum.low += children.narrow[child_of(links, own[i])];
  } else {
    for (uint32_t i = 0; i < origin.edges.count; i++) {
      if (own[i] == LINK_DROPPED) continue;
      const rk_count child = children.wide[child_of(links, own[i])];
      sum = wide_add(sum, child, overflows);
    }
  }
  if (parents.narrow)
    atomic_add_32(&parents.narrow[origin.parent], (uint32_t)sum.low);
  else
    wide_atomic_add(&parents.wide[origin.parent], sum, overflows);
}

void sum_children(const Device *device, Chunk chunk, Sums children, Sums parents,
                  Counters *counters) {
  TIMED_KERNEL(device);
  const Origin *const origins = chunk.origins;
  const uint32_t *const links = chunk.links;
  uint32_t *const narrow_children = children.narrow, *const narrow_parents = parents.narrow;
  rk_count *const wide_children = children.wide, *const wide_parents = parents.wide;
  const uint32_t count = chunk.range.groups, blocks = block_count(count);
#pragma omp target teams distribute SIZED_LAUNCH(device, blocks) is_device_ptr(                    \
        origins, links, narrow_children, narrow_parents, wide_children, wide_parents, counters)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      const uint32_t first = block * BLOCK_ITEMS, end = first + block_length(block, count);
      EACH_ITEM
      for (uint32_t i = first + team_thread(); i < end; i += team_size()) {
        const Origin origin = origins[i];
        sum_group(origin, links, (Sums){narrow_children, wide_children},
                  (Sums){narrow_parents, wide_parents}, &counters->overflows);
      }
    }
  }
}

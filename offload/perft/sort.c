// Sorts a ply's edges into buckets with a counting sort, and lists the edges of a chunk. One thread
// takes one parent or one group.
#include "offload/perft/merge.h"
#include "offload/perft/position_key.h"
#include "offload/platform/simt/scan.h"

// The targets of the moves that capture. Only en passant gives a pawn's set no step.
INLINE Bitboard capture_targets(Board b, MoveSet set) {
  return set.kind == PAWN && set.step == 0 ? set.targets : set.targets & their_pieces(b);
}

typedef struct {
  Buckets buckets;
  BucketRange range;
  EdgeGroup *groups; // NULL to count them
  Key parent;
  uint32_t index, non_captures;
} Sorter;

// Single moves fill a bucket from its back, so that the threads of a warp get groups of one kind.
INLINE void sort_group(const Sorter *sorter, uint64_t hash, Move move, uint32_t count) {
  const uint32_t number = bucket_of(hash, sorter->buckets.count);
  Bucket *const bucket = &sorter->buckets.items[number];
  if (!sorter->groups) {
    atomic_add_64(&bucket->edges, count);
    atomic_add_32(&bucket->back, 1);
  } else if (number >= sorter->range.first && number < sorter->range.end) {
    const uint32_t at = move == ALL_NON_CAPTURES ? atomic_add_32(&bucket->front, 1)
                                                 : atomic_add_32(&bucket->back, UINT32_MAX) - 1;
    sorter->groups[at - sorter->range.first_group] =
        (EdgeGroup){sorter->index, (uint16_t)move, (uint16_t)count};
  }
}

INLINE void sort_set(void *context, MoveSet set) {
  Sorter *const sorter = (Sorter *)context;
  const Bitboard single =
      sorter->buckets.by_position ? set.targets : capture_targets(sorter->parent.board, set);
  sorter->non_captures += count_bits(set.targets & ~single);
  for (set.targets = single; set.targets;) {
    const Move move = take_move(&set);
    const Key child = {play(sorter->parent.board, move), sorter->parent.root};
    const uint64_t hash = hash_our_side(child);
    sort_group(sorter, sorter->buckets.by_position ? hash_both_sides(child, hash) : hash, move, 1);
  }
}

INLINE void sort_parent(Sorter sorter) {
  generate(sorter.parent.board, sort_set, &sorter);
  if (sorter.non_captures == 0) return;
  const Key passed = {flip_board(sorter.parent.board), sorter.parent.root};
  sort_group(&sorter, hash_our_side(passed), ALL_NON_CAPTURES, sorter.non_captures);
}

static void sort_edges(const Device *device, Level parents, uint32_t first, uint32_t count,
                       Buckets buckets, BucketRange range, EdgeGroup *groups) {
  const Board *const boards = parents.boards;
  const uint32_t *const roots = parents.roots;
  Bucket *const items = buckets.items;
  const uint32_t bucket_count = buckets.count, first_bucket = range.first, end_bucket = range.end;
  const uint32_t first_group = range.first_group, blocks = block_count(count);
  const bool by_position = buckets.by_position;
#pragma omp target teams distribute SIZED_LAUNCH(device, blocks)                                   \
    is_device_ptr(boards, roots, items, groups)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      const int length = block_length(block, count);
      EACH_ITEM
      for (int item = team_thread(); item < length; item += team_size()) {
        const uint32_t i = first + block * BLOCK_ITEMS + item;
        sort_parent((Sorter){{items, bucket_count, by_position},
                             {first_bucket, end_bucket, first_group},
                             groups,
                             {boards[i], roots ? roots[i] : 0},
                             i});
      }
    }
  }
}

void count_groups(const Device *device, Level parents, uint32_t first, uint32_t count,
                  Buckets buckets) {
  TIMED_KERNEL(device);
  sort_edges(device, parents, first, count, buckets, (BucketRange){0}, NULL);
}

void place_groups(const Device *device, Level parents, uint32_t first, uint32_t count,
                  Buckets buckets, BucketRange range, EdgeGroup *groups) {
  TIMED_KERNEL(device);
  sort_edges(device, parents, first, count, buckets, range, groups);
}

// A thread's edges are consecutive, so it would store them in device memory a word at a time. A
// team gathers this many in its own memory, and copies them out together.
enum { STAGED_EDGES = TEAM_THREADS > 1 ? 40 * BLOCK_ITEMS : 1 };

typedef struct {
  Scan scan;
  uint32_t staged[STAGED_EDGES]; // the group's place in the block << 16 | move
} ListShared;

typedef struct {
  Board board;
  ListShared *shared;
  TreeEdge *edges;        // the block's
  uint32_t first, slot;   // the block's first group, and this one's place in the block
  uint32_t next;          // of the block's edges
  Bitboard double_pushes; // the targets of those beside their pawns, which are written last
} GroupWriter;

INLINE void write_edge(GroupWriter *writer, Move move) {
  if (writer->next < STAGED_EDGES)
    writer->shared->staged[writer->next++] = writer->slot << 16 | move;
  else
    writer->edges[writer->next++] = (TreeEdge){writer->first + writer->slot, move};
}

INLINE Bitboard beside_their_pawns(Board b) { return beside(pawns(b) & ~b.ours); }

INLINE void write_non_captures(void *context, MoveSet set) {
  GroupWriter *const writer = (GroupWriter *)context;
  if (set.step == 16) writer->double_pushes = set.targets & beside_their_pawns(writer->board);
  set.targets &= ~(set.step == 16 ? writer->double_pushes : capture_targets(writer->board, set));
  while (set.targets) write_edge(writer, take_move(&set));
}

// A double push that cannot be taken en passant becomes a plain move, which sets no en passant
// square. So all the edges to one position give the same board.
INLINE void write_group(GroupWriter writer, Move move) {
  if (move == ALL_NON_CAPTURES)
    generate(writer.board, write_non_captures, &writer);
  else if (move & SPECIAL && move_to(move) - move_from(move) == 16)
    writer.double_pushes = bit(move_to(move));
  else
    write_edge(&writer, move);
  while (writer.double_pushes) {
    const Square to = take_bit(&writer.double_pushes);
    const Move push = make_move(to - 16, to, PAWN);
    const Board after = drop_illegal_en_passant(play(writer.board, push | SPECIAL));
    write_edge(&writer, en_passant_square(after) ? push | SPECIAL : push);
  }
}

INLINE void list_groups(Level parents, const EdgeGroup *groups, uint32_t first, int length,
                        Chunk chunk, ListShared *shared) {
  Scan *const scan = &shared->scan;
  EACH_ITEM
  for (int i = team_thread(); i < BLOCK_ITEMS; i += team_size())
    scan->values[i] = i < length ? groups[first + i].count : 0;
  const uint32_t end = team_reserve(scan, &chunk.counters->edges), base = scan->base;
  EACH_ITEM
  for (int i = team_thread(); i < length; i += team_size()) {
    const uint32_t own = first + i, start = base + scan->values[i];
    const EdgeGroup group = groups[own];
    const GroupWriter writer = {
        parents.boards[group.parent], shared, chunk.edges + base, first, i, scan->values[i]};
    chunk.parents.boards[own] = writer.board;
    if (chunk.parents.paths) chunk.parents.paths[own] = parents.paths[group.parent];
    if (chunk.parents.roots) chunk.parents.roots[own] = parents.roots[group.parent];
    chunk.origins[own] = (Origin){group.parent, {start, group.count}};
    write_group(writer, group.move);
  }
  team_barrier();
  const uint32_t staged = end - base < STAGED_EDGES ? end - base : STAGED_EDGES;
  EACH_ITEM
  for (uint32_t i = team_thread(); i < staged; i += team_size())
    chunk.edges[base + i] =
        (TreeEdge){first + (shared->staged[i] >> 16), shared->staged[i] & 0xffff};
}

void list_chunk(const Device *device, Level parents, const EdgeGroup *groups, Chunk chunk) {
  TIMED(device, EVENT_KERNEL, __func__, chunk.range.edges * sizeof(TreeEdge));
  Board *const boards = parents.boards, *const copied_boards = chunk.parents.boards;
  rk_count *const paths = parents.paths, *const copied_paths = chunk.parents.paths;
  uint32_t *const roots = parents.roots, *const copied_roots = chunk.parents.roots;
  Origin *const origins = chunk.origins;
  TreeEdge *const edges = chunk.edges;
  ChunkCounters *const counters = chunk.counters;
  const uint32_t count = chunk.range.groups, blocks = block_count(count);
#pragma omp target teams distribute SIZED_LAUNCH(device, blocks)                                   \
    is_device_ptr(boards, paths, roots, groups, copied_boards, copied_paths, copied_roots,         \
                      origins, edges, counters)
  for (uint32_t block = 0; block < blocks; block++) {
    TEAM_VARIABLE(ListShared, shared)
#pragma omp parallel num_threads(WHOLE_TEAM)
    list_groups((Level){boards, paths, roots}, groups, block * BLOCK_ITEMS,
                block_length(block, count),
                (Chunk){.parents = {copied_boards, copied_paths, copied_roots},
                        .origins = origins,
                        .edges = edges,
                        .counters = counters},
                &shared);
  }
}

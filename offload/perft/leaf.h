// The last two plies in one kernel, where nearly all of perft's time goes.
//
// A team takes a block of positions, in two phases. First each thread classifies a
// position's moves (calm.h), sums the replies to the calm ones, and appends the others to queues in
// team memory. Then the threads share out those queues.
#pragma once

#include "offload/chess/list.h"
#include "offload/perft/calm.h"

enum { LEAF_BLOCK = LARGE_TEAM * BLOCK_ITEMS }; // the positions in a block
enum { MAX_LEAF_TEAMS = 2048 };                 // more than any GPU holds at once

// A team's shared memory. The first three arrays are indexed by a position's slot in the block. The
// boards are stored as [word][slot], so that neighbouring threads use neighbouring addresses.
typedef struct {
  Bitboard planes[4][LEAF_BLOCK];
  Bitboard pinned[LEAF_BLOCK];
  uint32_t leaves[LEAF_BLOCK];
  MoveQueues queues;
  uint32_t next_edge; // the first of the team's next block
} LeafShared;

INLINE Board slot_board(const LeafShared *shared, uint32_t slot) {
  return (Board){shared->planes[0][slot], shared->planes[1][slot], shared->planes[2][slot],
                 shared->planes[3][slot]};
}

INLINE void classify_position(LeafShared *shared, uint32_t slot, Board b) {
  shared->planes[0][slot] = b.ours;
  shared->planes[1][slot] = b.diagonal;
  shared->planes[2][slot] = b.straight;
  shared->planes[3][slot] = b.other;
  const QueueWriter writer = {&shared->queues, slot};
  shared->leaves[slot] = classify_moves(b, writer, &shared->pinned[slot]);
}

INLINE void count_item(LeafShared *shared, QueueKind kind, uint32_t place) {
  const uint32_t item = shared->queues.items[item_index(kind, place)], slot = item_slot(item);
  const Board b = slot_board(shared, slot);
  const int replies = kind == LOUD_MOVES ? item_moves(item) * count_moves(play(b, item))
                      : kind == CHECKS   ? captures_and_blocks(b, item, shared->pinned[slot])
                                         : pin_correction(b, item); // may be negative, and wrap
  team_add(&shared->leaves[slot], replies);
}

INLINE uint32_t whole_warps(uint32_t items) { return (items + LANES - 1) / LANES * LANES; }

// The threads take the three queues as one sequence, in which each starts with a new warp.
INLINE void count_queues(LeafShared *shared, const uint32_t lengths[QUEUE_KINDS]) {
  const uint32_t loud = lengths[LOUD_MOVES], checks = lengths[CHECKS], pins = lengths[PIN_MOVES];
  const uint32_t first_check = whole_warps(loud), first_pin = first_check + whole_warps(checks);
  EACH_ITEM
  for (uint32_t i = team_thread(); i < first_pin + pins; i += team_size()) {
    if (i < loud)
      count_item(shared, LOUD_MOVES, i);
    else if (i >= first_pin)
      count_item(shared, PIN_MOVES, i - first_pin);
    else if (i >= first_check && i < first_check + checks)
      count_item(shared, CHECKS, i - first_check);
  }
}

// For one thread: empties the queues and, if `taken` is not NULL, takes the next block from it.
INLINE void start_again(LeafShared *shared, uint32_t *taken) {
  for (int kind = 0; kind < QUEUE_KINDS; kind++) shared->queues.lengths[kind] = 0;
  if (taken) shared->next_edge = atomic_add_32(taken, LEAF_BLOCK);
}

// Whether twice as many moves would fit, with some to spare.
INLINE bool has_room(const uint32_t lengths[QUEUE_KINDS]) {
  const uint32_t more[QUEUE_KINDS] = {lengths[0] * 5 / 2, lengths[1] * 5 / 2, lengths[2] * 5 / 2};
  return queues_fit(more);
}

// Counts one block into shared->leaves, and takes the next meanwhile. It tries LEAF_BLOCK >>
// `halvings` positions at once, and half as many again if a queue overflows. Returns the `halvings`
// for the next block.
INLINE int count_block(const Board *parents, const TreeEdge *edges, int length, int halvings,
                       uint32_t *taken, LeafShared *shared) {
  for (int first = 0; first < length;) {
    const int span = LEAF_BLOCK >> halvings, end = first + span < length ? first + span : length;
    EACH_ITEM
    for (int slot = first + team_thread(); slot < end; slot += team_size()) {
      // Word by word: Clang would load a whole Board for NVIDIA one byte at a time.
      const Board *const parent = &parents[edges[slot].parent];
      const Board b = {parent->ours, parent->diagonal, parent->straight, parent->other};
      classify_position(shared, slot, play(b, edges[slot].move));
    }
    team_barrier();
    const uint32_t *const queued = shared->queues.lengths;
    const uint32_t lengths[QUEUE_KINDS] = {queued[0], queued[1], queued[2]};
    const bool fit = queues_fit(lengths);
    team_barrier();
    if (team_thread() == team_size() - 1) start_again(shared, fit && end == length ? taken : NULL);
    if (fit) {
      count_queues(shared, lengths);
      first = end;
      if (halvings > 0 && has_room(lengths)) halvings--;
    } else {
      halvings++;
    }
    team_barrier();
  }
  return halvings;
}

// On a CPU one thread has consecutive slots, so it makes one atomic addition for each parent.
INLINE void add_to_parents(const TreeEdge *edges, int length, const LeafShared *shared,
                           uint32_t *leaves) {
  uint32_t sum = 0;
  for (int slot = team_thread(); slot < length; slot += team_size()) {
    const int next = slot + team_size();
    sum += shared->leaves[slot];
    if (next < length && edges[next].parent == edges[slot].parent) continue;
    atomic_add_32(&leaves[edges[slot].parent], sum);
    sum = 0;
  }
}

// Persistent teams take blocks from an atomic counter, because a CPU's threads seldom run at one
// speed. No barrier follows a block: each thread reads only the slots that it will write next.
INLINE void count_blocks(const Board *parents, const TreeEdge *edges, uint32_t count,
                         uint32_t *leaves, bool by_edge, uint32_t *taken, LeafShared *shared) {
  if (team_thread() == 0) start_again(shared, taken);
  team_barrier();
  int halvings = 0;
  for (uint32_t first = shared->next_edge; first < count; first = shared->next_edge) {
    const int length = count - first < LEAF_BLOCK ? (int)(count - first) : LEAF_BLOCK;
    halvings = count_block(parents, edges + first, length, halvings, taken, shared);
    if (by_edge)
      for (int slot = team_thread(); slot < length; slot += team_size())
        leaves[first + slot] = shared->leaves[slot];
    else
      add_to_parents(edges + first, length, shared, leaves);
  }
}

// The last two plies in one kernel, where nearly all of perft's time goes.
//
// A team takes a block of BLOCK_ITEMS positions, in two phases. First each thread classifies one
// position's moves (calm.h), sums the effect of the calm ones, and appends the loud ones to a queue
// in team memory. Then the threads share out that queue, play each move and bulk-count the replies.
// The queue keeps all lanes busy however unevenly the loud moves fall among the positions.
#pragma once

#include "offload/chess/list.h"
#include "offload/perft/calm.h"
#include "offload/platform/simt/team.h"

enum { QUEUE_SIZE = 20 * BLOCK_ITEMS };
enum { MAX_LEAF_TEAMS = 2048 }; // more than any GPU holds at once
_Static_assert(+QUEUE_SIZE > +MAX_MOVES, "one position's moves and its null move must fit");

// A team's shared memory. The first three arrays are indexed by a position's slot in the block. The
// boards are stored as [word][slot], so that neighbouring threads use neighbouring addresses.
typedef struct {
  Bitboard planes[4][BLOCK_ITEMS];
  uint32_t leaves[BLOCK_ITEMS];
  uint32_t calm_moves[BLOCK_ITEMS];
  uint32_t queue[QUEUE_SIZE]; // slot << 16 | move
  uint32_t queued;            // more than QUEUE_SIZE if some did not fit
  uint32_t first_edge;
} LeafShared;

typedef struct {
  Classifier classifier;
  LeafShared *shared;
  uint32_t slot;
} ThreadState;

INLINE Board slot_board(const LeafShared *shared, uint32_t slot) {
  return (Board){shared->planes[0][slot], shared->planes[1][slot], shared->planes[2][slot],
                 shared->planes[3][slot]};
}

INLINE void enqueue(LeafShared *shared, uint32_t slot, MoveSet set) {
  if (!set.targets) return;
  const uint32_t count = count_bits(set.targets);
  uint32_t at = team_add(&shared->queued, count);
  if (at + count > QUEUE_SIZE) return;
  do shared->queue[at++] = slot << 16 | take_move(&set);
  while (set.targets);
}

INLINE void classify_set(void *context, MoveSet set) {
  ThreadState *const thread = (ThreadState *)context;
  set.targets = classify_moves(&thread->classifier, set);
  enqueue(thread->shared, thread->slot, set);
}

INLINE void classify_position(LeafShared *shared, uint32_t slot, Board b) {
  shared->planes[0][slot] = b.ours;
  shared->planes[1][slot] = b.diagonal;
  shared->planes[2][slot] = b.straight;
  shared->planes[3][slot] = b.other;
  ThreadState thread = {start_classifier(b), shared, slot};
  generate(b, classify_set, &thread);
  shared->leaves[slot] = (uint32_t)calm_change(&thread.classifier); // may be negative, and wrap
  shared->calm_moves[slot] = thread.classifier.calm_moves;
  if (thread.classifier.calm_moves > 0) {
    const uint32_t at = team_add(&shared->queued, 1);
    if (at < QUEUE_SIZE) shared->queue[at] = slot << 16 | null_move(b);
  }
}

INLINE void play_queue(LeafShared *shared, uint32_t queued) {
  EACH_ITEM
  for (uint32_t i = team_thread(); i < queued; i += team_size()) {
    const uint32_t slot = shared->queue[i] >> 16;
    const Move move = shared->queue[i] & 0xffff;
    const uint32_t times = is_null(move) ? shared->calm_moves[slot] : 1;
    team_add(&shared->leaves[slot], times * count_moves(play(slot_board(shared, slot), move)));
  }
}

// Counts one block. It tries all the positions at once; if the queue overflows, it tries again with
// half as many at a time.
INLINE void count_block(const Board *parents, const TreeEdge *edges, int length, uint32_t *leaves,
                        bool by_edge, LeafShared *shared) {
  for (int first = 0, span = length; first < length;) {
    const int end = first + span < length ? first + span : length;
    if (team_thread() == 0) shared->queued = 0;
    team_barrier();
    EACH_ITEM
    for (int slot = first + team_thread(); slot < end; slot += team_size())
      classify_position(shared, slot, play(parents[edges[slot].parent], edges[slot].move));
    team_barrier();
    const uint32_t queued = shared->queued;
    if (queued <= QUEUE_SIZE) {
      play_queue(shared, queued);
      first = end;
    } else {
      span = (span + 1) / 2;
    }
    team_barrier();
  }
  if (by_edge) {
    for (int slot = team_thread(); slot < length; slot += team_size())
      leaves[slot] = shared->leaves[slot];
    return;
  }
  // On a CPU one thread has consecutive slots, so it makes one atomic addition for each parent.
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
// speed.
INLINE void count_blocks(const Board *parents, const TreeEdge *edges, uint32_t count,
                         uint32_t *leaves, bool by_edge, uint32_t *taken, LeafShared *shared) {
  for (;;) {
    if (team_thread() == 0) shared->first_edge = atomic_add_32(taken, BLOCK_ITEMS);
    team_barrier();
    const uint32_t first = shared->first_edge;
    if (first >= count) return;
    count_block(parents, edges + first, block_length(0, count - first),
                by_edge ? leaves + first : leaves, by_edge, shared);
  }
}

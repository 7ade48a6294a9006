// The moves that a team must look at one by one, in team memory. Each thread appends those of its
// position, and then all of them share the work, however unevenly it falls among the positions.
#pragma once

#include "offload/chess/generate.h"
#include "offload/platform/simt/team.h"

// The kinds of move that calm.h queues. Each has a queue, so that a warp's lanes run the same code.
typedef enum { LOUD_MOVES, CHECKS, PIN_MOVES, QUEUE_KINDS } QueueKind;

// The loud moves have the first part of the array. The checks and the pin moves fill the second
// from its two ends.
enum { LOUD_ITEMS = 8 * LARGE_TEAM * BLOCK_ITEMS, OTHER_ITEMS = 12 * LARGE_TEAM * BLOCK_ITEMS };
_Static_assert(+LOUD_ITEMS >= +MAX_MOVES && +OTHER_ITEMS >= +MAX_MOVES,
               "any one position must fit");

// An item is a Move, then the number of other moves that have the same replies (promotions.h), and
// then the position's slot in the team's block.
enum { ALIKE_SHIFT = 16, SLOT_SHIFT = 18 };

typedef struct {
  uint32_t items[LOUD_ITEMS + OTHER_ITEMS];
  uint32_t lengths[QUEUE_KINDS]; // these also count the moves that did not fit
} MoveQueues;

// Where one position's moves go.
typedef struct {
  MoveQueues *queues;
  uint32_t slot;
} QueueWriter;

INLINE uint32_t item_slot(uint32_t item) { return item >> SLOT_SHIFT; }
INLINE int item_moves(uint32_t item) { return 1 + (int)(item >> ALIKE_SHIFT & 3); }

INLINE uint32_t item_index(QueueKind kind, uint32_t place) {
  if (kind == PIN_MOVES) return LOUD_ITEMS + OTHER_ITEMS - 1 - place;
  return kind == CHECKS ? LOUD_ITEMS + place : place;
}

INLINE bool queues_fit(const uint32_t lengths[QUEUE_KINDS]) {
  return lengths[LOUD_MOVES] <= LOUD_ITEMS && lengths[CHECKS] + lengths[PIN_MOVES] <= OTHER_ITEMS;
}

INLINE void enqueue(QueueWriter writer, QueueKind kind, MoveSet set) {
  if (!set.targets) return;
  const uint32_t count = count_bits(set.targets);
  uint32_t place = team_add_divergent(&writer.queues->lengths[kind], count);
  if (place + count > (kind == LOUD_MOVES ? +LOUD_ITEMS : +OTHER_ITEMS)) return;
  do writer.queues->items[item_index(kind, place++)] = writer.slot << SLOT_SHIFT | take_move(&set);
  while (set.targets);
}

// A MoveVisitor, whose context is a QueueWriter.
INLINE void enqueue_loud(void *writer, MoveSet set) {
  enqueue(*(QueueWriter *)writer, LOUD_MOVES, set);
}

// Checking entries with the ordinary move generator, and none of the retrograde analysis. If every
// entry follows from its successors, all are right, by induction on the distance.
#include "offload/chess/convert.h"
#include "offload/endgames/kernels.h"
#include "offload/endgames/lookup.h"

// A note is an entry's exclusive or with that of a mate, so a zero is worse than any move.
enum { MATED_ENTRY = 1 | 1 << MATE_BITS };

// The entry that the moves to the set's tables, and the noted ones, give a legal board.
INLINE EndgameEntry best_entry(const EndgameSet *set, Board b, EndgameEntry note) {
  uint16_t moves[MAX_MOVES];
  const int count = list_moves(b, moves);
  if (count == 0) return in_check(b) ? MATED_ENTRY : 0;
  Scores best = scores_of(note ^ MATED_ENTRY);
  for (int i = 0; i < count; i++) {
    const Move move = moves[i];
    const int after = find_entry(read_from_set, set, play(b, move));
    if (after != NO_ENTRY)
      best = best_scores(best, move_scores((EndgameEntry)after, resets_clock(b, move)));
  }
  return entry_of(best);
}

INLINE void check_entry(Verification *job, uint32_t index) {
  const Placement p = row_placement(job->material, index / 64);
  const Square king = (Square)(index % 64);
  Board b;
  const bool apart = board_without_black_king(p, &b) && !has(all_pieces(b), king);
  b = with_black_king(b, king, p.black_to_move);
  const bool promotes = pawns(b) & b.ours & RANK(7);
  if (job->only_notes && !promotes) return;

  const bool legal = apart && !in_check(flip_board(b));
  const EndgameEntry expected =
      legal ? best_entry(&job->set, b, job->notes && promotes ? job->notes[index] : 0) : 0;
  if (job->only_notes) {
    job->notes[index] = expected ^ MATED_ENTRY;
  } else if (read_from_set(&job->set, p.material, index) != expected) {
    atomic_add_32(&job->wrong, 1);
    atomic_max_32(&job->first_wrong, ~index);
  }
}

void check_entries(const Device *device, Verification *job, uint32_t first, uint32_t count) {
  TIMED_KERNEL(device);
  const uint32_t blocks = block_count(count);
#pragma omp target teams distribute LAUNCH(device, blocks, 3) is_device_ptr(job)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int i = team_thread(); i < block_length(block, count); i += TEAM_THREADS)
      check_entry(job, first + block * BLOCK_ITEMS + i);
  }
}

INLINE void answer_query(const EndgameSet *set, EndgameQuery *query) {
  const Board board = query->board;
  query->value = endgame_lookup(set, board, query->clock);
}

void look_up_boards(const Device *device, const EndgameSet *set, EndgameQuery *queries,
                    uint32_t count) {
  TIMED_KERNEL(device);
  const uint32_t blocks = block_count(count);
#pragma omp target teams distribute LAUNCH(device, blocks, 4) is_device_ptr(set, queries)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int i = team_thread(); i < block_length(block, count); i += TEAM_THREADS)
      answer_query(set, &queries[block * BLOCK_ITEMS + i]);
  }
}

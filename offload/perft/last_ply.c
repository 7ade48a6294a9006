// Bulk counting of a single last ply, with or without statistics, and the final sum of the leaf
// counts, each multiplied by its position's path count.
#include "offload/chess/generate.h"
#include "offload/perft/count128.h"

// The check or mate that a move gives, or RK_STAT_COUNT for neither.
INLINE rk_stat check_kind(Board b, Move move) {
  const Board next = play(b, move);
  const Bitboard checkers = attackers(next, our_king(next), all_pieces(next));
  if (!checkers) return RK_STAT_COUNT;
  const Square moved =
      is_castling(move) ? castled_rook(move_from(move), move_to(move)) : move_to(move);
  const int kind = has(checkers, moved ^ 56) ? (more_than_one(checkers) ? 2 : 0)
                                             : (more_than_one(checkers) ? 3 : 1);
  return (rk_stat)((count_moves(next) ? RK_STAT_DIRECT_CHECKS : RK_STAT_DIRECT_MATES) + kind);
}

INLINE void count_statistics(Board b, uint32_t *leaves, size_t stride) {
  uint16_t moves[MAX_MOVES];
  uint32_t stats[RK_STAT_COUNT + 1] = {[RK_STAT_NODES] = list_moves(b, moves)};
  for (uint32_t i = 0; i < stats[RK_STAT_NODES]; i++) {
    stats[RK_STAT_CAPTURES] += is_capture(b, moves[i]);
    stats[RK_STAT_EN_PASSANT] += is_en_passant(moves[i]);
    stats[RK_STAT_CASTLES] += is_castling(moves[i]);
    stats[RK_STAT_PROMOTIONS] += is_promotion(b, moves[i]);
    stats[check_kind(b, moves[i])]++;
  }
  for (int column = 0; column < RK_STAT_COUNT; column++) leaves[column * stride] = stats[column];
}

void count_one_ply(const Device *device, const Board *boards, uint32_t count, int columns,
                   uint32_t *leaves) {
  TIMED_KERNEL(device);
  const uint32_t blocks = block_count(count);
#pragma omp target teams distribute SIZED_LAUNCH(device, blocks) is_device_ptr(boards, leaves)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int item = team_thread(); item < block_length(block, count); item += team_size()) {
      const uint32_t i = block * BLOCK_ITEMS + item;
      if (columns == 1)
        leaves[i] = count_moves(boards[i]);
      else
        count_statistics(boards[i], leaves + i, count);
    }
  }
}

// A thread sums many positions before each atomic addition, which all teams contend for.
enum { SUM_ITEMS = 32 * BLOCK_ITEMS };

INLINE void add_block(Level level, uint32_t first, uint32_t end, const uint32_t *leaves,
                      rk_count *totals, size_t stride, uint32_t *overflows) {
  rk_count sum = {0, 0};
  for (uint32_t i = first + team_thread(); i < end; i += team_size()) {
    sum = wide_add(sum, wide_multiply(level.paths[i], leaves[i], overflows), overflows);
    const uint32_t root = level.roots ? level.roots[i] : 0, next = i + team_size();
    if (next >= end || (level.roots && level.roots[next] != root)) {
      wide_atomic_add(&totals[root * stride], sum, overflows);
      sum = (rk_count){0, 0};
    }
  }
}

void add_leaves(const Device *device, Level level, uint32_t count, int columns,
                const uint32_t *leaves, rk_count *totals, Counters *counters) {
  TIMED_KERNEL(device);
  rk_count *const paths = level.paths;
  uint32_t *const roots = level.roots;
  const uint32_t blocks = (count + SUM_ITEMS - 1) / SUM_ITEMS * columns;
#pragma omp target teams distribute SIZED_LAUNCH(device, blocks)                                   \
    is_device_ptr(paths, roots, leaves, totals, counters)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      const uint32_t column = block % columns, first = block / columns * SUM_ITEMS;
      add_block((Level){NULL, paths, roots}, first,
                count - first < SUM_ITEMS ? count : first + SUM_ITEMS,
                leaves + (size_t)column * count, totals + column, columns, &counters->overflows);
    }
  }
}

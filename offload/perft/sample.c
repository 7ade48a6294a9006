#include "offload/perft/sample.h"

#include <math.h>

enum {
  IRREVERSIBLE_BONUS = 12, // for a square that is never regained, which prunes a walk sooner
  WAITING_BONUS = 4,       // for the side that does not move into the last merged ply
};

// This best predicts the times of the start position's units, at depths 11 to 14.
static const double spare_parents = 0.4;

Sample first_sample(const Position *root) {
  const Board board = board_of(root);
  return (Sample){board, {our_pieces(board), flip(their_pieces(board))}};
}

// Draws `count` samples by weight, at even steps. False if all weigh nothing.
static bool resample(const Sample *from, size_t count, Sample *to) {
  double total = 0;
  for (size_t i = 0; i < count; i++) total += from[i].weight;
  double passed = from[0].weight;
  for (size_t i = 0, source = 0; i < count; i++) {
    while (source + 1 < count && passed <= total * ((double)i + 0.5) / (double)count)
      passed += from[++source].weight;
    to[i] = from[source];
  }
  return total > 0;
}

// One step of importance sampling: plays a random move, the mover's `number`th. The weight is the
// number of legal moves, divided by an estimate of the result's number of parents: one for each
// piece that has left its first square, and a fraction for each further move.
static Sample step_sample(const Sample *from, int number, Random *random) {
  uint16_t moves[MAX_MOVES];
  const int count = list_moves(from->board, moves);
  if (count == 0) return (Sample){from->board};
  const Board next = play(from->board, moves[random_below(random, count)]);
  const int displaced = count_bits(flip(their_pieces(next)) & ~from->first_squares[0]);
  return (Sample){next,
                  {from->first_squares[1], from->first_squares[0]},
                  count / fmax(1, displaced + spare_parents * (number - displaced))};
}

bool step_samples(Sample *samples, size_t count, int ply, Pattern pattern, bool by_moves,
                  Random *random) {
  Sample *const next = samples + count;
  for (size_t i = 0; i < count; i++) {
    next[i] = step_sample(&samples[i], (ply + 1) / 2, random);
    if (has_constraints(pattern) && !may_reach(next[i].board, pattern)) next[i].weight = 0;
    if (by_moves) next[i].weight *= count_moves(next[i].board) + 1;
  }
  return resample(next, count, samples);
}

Split best_split(const Sample *samples, size_t count, bool black_to_move, int below) {
  size_t holders[2][64] = {0}; // the side to move and the other, each from its own view
  for (size_t i = 0; i < count; i++) {
    const Board board = samples[i].board;
    for (int side = 0; side < 2; side++)
      for (Bitboard held = our_holding(side ? flip_board(board) : board); held;)
        holders[side][take_bit(&held)]++;
  }
  // A position and its parents differ in the mover's squares, so the other side's keep them in one
  // unit. With three plies below the unit, the last merged ply is the next. Otherwise it is this.
  const int waiting = below == 3;
  Split best = {0};
  size_t best_score = 0;
  for (int side = 0; side < 2; side++) {
    for (Square square = 0; square < 64; square++) {
      const size_t yes = holders[side][square], fewer = yes < count - yes ? yes : count - yes;
      const size_t score = fewer * (has(RANK(2), square) ? IRREVERSIBLE_BONUS : 1) *
                           (side == waiting ? WAITING_BONUS : 1);
      if (score <= best_score) continue;
      const bool black = black_to_move ^ side;
      best = (Split){black, relative_to(black, bit(square))};
      best_score = score;
    }
  }
  return best;
}

Unit half_of(Unit unit, Split split, bool held) {
  (held ? unit.held : unit.unheld)[split.black] |= split.square;
  return unit;
}

size_t select_samples(Sample *samples, size_t count, Pattern pattern) {
  size_t selected = 0;
  for (size_t i = 0; i < count; i++) {
    const Sample sample = samples[i];
    if (!may_reach(sample.board, pattern)) continue;
    samples[i] = samples[selected];
    samples[selected++] = sample;
  }
  return selected;
}

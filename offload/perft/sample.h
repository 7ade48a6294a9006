// Random positions of a ply, and the square that divides them best. They shape the work units,
// which affects only the units' sizes and never a count.
#pragma once

#include "offload/perft/pattern.h"
#include "src/core/random.h"

typedef struct {
  Board board;
  Bitboard first_squares[2]; // of the side to move and of the other, each from its own view
  double weight;
} Sample;

// Whether a side holds a square.
typedef struct {
  bool black;
  Bitboard square; // 0 if there is none to test
} Split;

Sample first_sample(const Position *root);

// Takes `count` samples to `ply` from the one before, so that they stay roughly uniform over the
// distinct positions that may reach `pattern`. With `by_moves`, they are in proportion to their
// moves. The array has room for twice `count`. False if none is left.
bool step_samples(Sample *samples, size_t count, int ply, Pattern pattern, bool by_moves,
                  Random *random);

// The split of a unit with `below` plies under it, given samples of its positions.
Split best_split(const Sample *samples, size_t count, bool black_to_move, int below);

// Those of the unit's positions that hold the split's square, or the others.
Unit half_of(Unit unit, Split split, bool held);

// Moves the samples that may reach `pattern` to the front, and gives their number.
size_t select_samples(Sample *samples, size_t count, Pattern pattern);

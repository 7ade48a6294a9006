// The work units are the leaves of a decision tree, whose nodes test whether a side holds a square.
// The tree is fitted to a random sample of the positions, which affects only the units' balance and
// never the count.
#include "src/perft/split.h"

#include <math.h>
#include <rookery/runs.h>
#include <stdlib.h>

#include "offload/perft/sample.h"
#include "src/core/message.h"

enum {
  UNIT_POSITIONS = 1 << 28, // about two seconds' work for a large GPU
  FEWEST_UNITS = 16,        // so that a CPU, which takes minutes over such a unit, has several too
  WORKER_UNITS = 4,
  MIN_POSITIONS = 1 << 10,

  COUNTED_POSITIONS = 30000, // plies are counted up to this size, and estimated from there
  LEAF_COST = 10,            // of a unit's position, against one that is only walked through

  MIN_SAMPLES = 1 << 13,
  UNIT_SAMPLES = 32,
};

// From the start position, the logarithm of the growth over two plies falls by about this factor.
static const double growth_decay = 0.95;

static rk_status estimate_plies(rk_backend *backend, const rk_game *game, int last, double *sizes,
                                rk_message *message) {
  uint64_t counted[RK_MAX_DEPTH + 1] = {1};
  int ply = 0;
  while (ply < last && (ply < 2 || counted[ply] < COUNTED_POSITIONS)) {
    ply += 1 + ply / 8; // each count starts from the root, so take larger strides if growth is slow
    if (ply > last) ply = last;
    const rk_status status =
        rk_unique(backend, game, &(rk_perft_options){.depth = ply}, counted, message);
    if (status != RK_OK) return status;
  }
  for (int i = 0; i <= ply; i++) sizes[i] = (double)counted[i];
  const double placements = pow(56, count_bits(game->last.side[0] | game->last.side[1]));
  for (double growth = ply < last ? sqrt(sizes[ply] / sizes[ply - 2]) : 0; ply < last; ply++) {
    growth = pow(growth, sqrt(growth_decay));
    sizes[ply + 1] = fmin(sizes[ply] * growth, placements);
  }
  return RK_OK;
}

// Pruning takes effect only this many plies before the units' ply. Every unit repeats most of the
// walk above that.
static int pruned_plies(const Position *root) {
  const Bitboard irreversible = (root->side[0] & RANK(2)) | (root->side[1] & RANK(7));
  return count_bits(irreversible & root->pieces[PIECE_PAWN]) >= 4 ? 4 : 2;
}

rk_status choose_unit_count(rk_backend *backend, const rk_game *game, int ply, int below,
                            size_t workers, size_t *count, rk_message *message) {
  double sizes[RK_MAX_DEPTH + 1] = {0}, shared = 1;
  const rk_status status = estimate_plies(backend, game, ply, sizes, message);
  if (status != RK_OK) return status;
  for (int i = 0; i <= ply - pruned_plies(&game->last); i++) shared += sizes[i];
  const double work = below > 0 ? sizes[ply] * LEAF_COST : sizes[ply];
  const double wanted =
      fmax(work / LEAF_COST / UNIT_POSITIONS, fmax(FEWEST_UNITS, (double)workers * WORKER_UNITS));
  const double affordable = fmin(sizes[ply] / MIN_POSITIONS, work / shared);
  *count = (size_t)fmax(1, fmin(fmin(wanted, affordable), RK_MAX_UNITS));
  return RK_OK;
}

typedef struct {
  bool black_to_move; // in the samples
  Unit *units;
  size_t count;
} Tree;

// Divides `unit`, which the samples fit, into at most `parts` units.
static void split_unit(Tree *tree, Unit unit, Sample *samples, size_t count, size_t parts) {
  const Split split = parts > 1 && count > 1
                          ? best_split(samples, count, tree->black_to_move, unit.below)
                          : (Split){0};
  if (!split.square) {
    tree->units[tree->count++] = unit;
    return;
  }
  const Unit with = half_of(unit, split, true);
  const size_t yes = select_samples(samples, count, pattern_before(&with, tree->black_to_move, 0));
  const size_t fair = (parts * yes + count / 2) / count, before = tree->count;
  split_unit(tree, with, samples, yes, fair < 1 ? 1 : fair < parts ? fair : parts - 1);
  split_unit(tree, half_of(unit, split, false), samples + yes, count - yes,
             parts - (tree->count - before));
}

rk_status split_into_units(const Position *root, int ply, int below, Unit *units, size_t *count,
                           rk_message *message) {
  units[0] = (Unit){0};
  if (*count == 1) return RK_OK;
  const size_t sample_count = MIN_SAMPLES + *count * UNIT_SAMPLES;
  Sample *const samples = calloc(2 * sample_count, sizeof *samples);
  if (!samples) return out_of_memory(message);
  Random random = {1};
  Tree tree = {root->black_to_move ^ (ply & 1), units};
  for (size_t i = 0; i < sample_count; i++) samples[i] = first_sample(root);
  bool drawn = true;
  for (int i = 1; drawn && i <= ply; i++)
    drawn = step_samples(samples, sample_count, i, (Pattern){0}, i == ply && below > 0, &random);
  split_unit(&tree, (Unit){.below = below}, samples, sample_count, drawn ? *count : 1);
  free(samples);

  *count = tree.count;
  for (size_t i = 1; i < tree.count; i++) {
    const Unit unit = units[i];
    const int other = random_below(&random, (int)i + 1);
    units[i] = units[other];
    units[other] = unit;
  }
  return RK_OK;
}

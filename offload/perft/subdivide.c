// The parts are the leaves of a decision tree, which grows until random samples of each ply predict
// that every part will fit.
#include "offload/perft/subdivide.h"

#include <stdlib.h>

#include "offload/perft/sample.h"
#include "src/core/array.h"
#include "src/core/message.h"
#include "src/core/sizes.h"

enum {
  MIN_SAMPLES = 256, // between these, as many as the positions that fit, so that they cost less
  MAX_SAMPLES = 4096,
  FEWEST_SAMPLES = 16, // a part with fewer is left whole, and may be divided later by new samples
  MAX_PLIES = 5,       // a pattern prunes next to nothing further from its ply
  MAX_NESTING = 4,
};

// One of the plies from the shortage to the units' ply.
typedef struct {
  Sample samples[2 * MAX_SAMPLES];
  double size, limit; // its estimated positions, and those that a part may have; 0 for any
} SampledPly;

typedef struct {
  size_t of_ply[MAX_PLIES]; // a part's samples are the first so many of each ply
} SampleCounts;

typedef struct {
  Unit unit;
  double share;
} Part;

typedef struct {
  int plies;
  size_t samples;
  bool black; // is to move at the units' ply
  SampledPly sampled[MAX_PLIES];
  double above, stored; // the positions before the shortage's ply; all that the parts will store
  Part *parts;
  size_t count, capacity;
} Tree;

static Pattern pattern_at(const Tree *tree, const Unit *unit, int plies_left) {
  return pattern_before(unit, tree->black ^ (plies_left & 1), plies_left);
}

static bool sample_plies(const Division *division, const Unit *unit, int last, Tree *tree) {
  const Walk *const walk = division->walk;
  const int first = walk->shortage.ply;
  Sample *samples = tree->sampled[0].samples;
  for (size_t i = 0; i < tree->samples; i++)
    samples[i] = first_sample(&division->games[i * division->count / tree->samples]->last);
  Random random = {1};
  for (int ply = 1; ply <= last; ply++) {
    if (ply > first)
      samples =
          memcpy(tree->sampled[ply - first].samples, samples, tree->samples * sizeof *samples);
    if (!step_samples(samples, tree->samples, ply, pattern_at(tree, unit, last - ply), false,
                      &random))
      return false;
  }

  // The last whole ply may take nearly twice the share of memory that the others do.
  const double capacity = walk->shortage.stored * (first == division->last_whole ? 0.85 : 1.2);
  const double growth = walk->sizes[first] / walk->sizes[first - 1];
  for (int ply = 0; ply < first; ply++) tree->above += walk->sizes[ply];
  for (int i = 0; i < tree->plies; i++) {
    const int ply = first + i;
    tree->sampled[i].size = i == 0 ? walk->sizes[first] : tree->sampled[i - 1].size * growth;
    if (ply <= division->last_whole)
      tree->sampled[i].limit = ply == division->last_whole ? capacity : capacity / 2;
  }
  return true;
}

// False if the host has no memory.
static bool grow_tree(Tree *tree, Unit unit, SampleCounts counts) {
  const int last = tree->plies - 1;
  double stored = tree->above;
  bool fits = true;
  for (int i = 0; i <= last; i++) {
    SampledPly *const ply = &tree->sampled[i];
    counts.of_ply[i] =
        select_samples(ply->samples, counts.of_ply[i], pattern_at(tree, &unit, last - i));
    const double size = ply->size * (double)counts.of_ply[i] / (double)tree->samples;
    fits &= ply->limit == 0 || size <= ply->limit;
    stored += size;
  }
  if (!fits && counts.of_ply[last] >= FEWEST_SAMPLES) {
    const Split split =
        best_split(tree->sampled[last].samples, counts.of_ply[last], tree->black, unit.below);
    if (split.square)
      return grow_tree(tree, half_of(unit, split, true), counts) &&
             grow_tree(tree, half_of(unit, split, false), counts);
  }
  if (!GROW(tree->parts, tree->capacity, tree->count + 1)) return false;
  tree->parts[tree->count++] = (Part){unit, (double)counts.of_ply[last] / (double)tree->samples};
  tree->stored += stored;
  return true;
}

// Gives no parts if dividing would not help. The caller frees them.
static rk_status divide_unit(const Division *division, const Unit *unit, Part **parts,
                             size_t *count) {
  Walk *const walk = division->walk;
  const int last = walk->options->depth - unit->below, plies = last - walk->shortage.ply + 1;
  if (walk->shortage.stored == 0 || plies > MAX_PLIES) return RK_OK;
  Tree *const tree = calloc(1, sizeof *tree);
  if (!tree) return out_of_memory(walk->message);
  tree->plies = plies;
  tree->samples = most(least(walk->shortage.stored, MAX_SAMPLES), MIN_SAMPLES);
  tree->black = division->black ^ (last & 1);
  SampleCounts all;
  for (int i = 0; i < MAX_PLIES; i++) all.of_ply[i] = tree->samples;
  const bool grown = !sample_plies(division, unit, last, tree) || grow_tree(tree, *unit, all);
  const double allowed = division->max_overlap * tree->sampled[plies - 1].size;
  *parts = tree->parts;
  *count = grown && tree->count > 1 && tree->stored <= allowed ? tree->count : 0;
  free(tree);
  return grown ? RK_OK : out_of_memory(walk->message);
}

static rk_status count_nested(const Division *division, const Unit *unit, Interval progress,
                              int nesting) {
  Walk *const walk = division->walk;
  walk->shortage = (Shortage){0};
  const rk_status attempted = division->attempt(division->context, unit, progress);
  if (attempted == RK_OK || !walk->shortage.happened) return attempted;

  Part *parts = NULL;
  size_t count = 0;
  rk_status status = nesting < MAX_NESTING ? divide_unit(division, unit, &parts, &count) : RK_OK;
  if (status == RK_OK && count == 0)
    status =
        division->fall_back ? division->fall_back(division->context, unit, progress) : attempted;
  Interval own = {.end = progress.begin};
  for (size_t i = 0; status == RK_OK && i < count; i++) {
    own = (Interval){own.end, own.end + parts[i].share * (progress.end - progress.begin)};
    if (own.end > progress.end) own.end = progress.end;
    status = count_nested(division, &parts[i].unit, own, nesting + 1);
  }
  free(parts);
  return status;
}

rk_status count_within_budget(const Division *division, const Unit *unit, Interval progress) {
  return count_nested(division, unit, progress, 0);
}

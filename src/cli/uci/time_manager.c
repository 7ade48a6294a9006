#include "src/cli/uci/time_manager.h"

#include <math.h>

// Each reason for doubt adds this much of the move's share.
static const double extension = 0.5;

// Until this much of the share has passed, the steps are small: they understate the speed, and
// their values are noisy.
static const double warm_up = 0.2;

// A fall in the best move's value that shows a new threat.
static const float worrying_fall = 0.05F;

// A rival is taken seriously once it has a quarter of the best move's visits.
static bool has_better_rival(const rk_analysis *analysis) {
  const rk_root_move *const best = analysis->moves;
  for (const rk_root_move *move = best + 1; move < best + analysis->move_count; move++)
    if (move->visits >= best->visits / 4.0 && move->score.q > best->score.q) return true;
  return false;
}

// The best move's lead in visits over the others that are not proven to lose. The choice weighs
// visits by value, so it has no sure lead over a visited move with a higher value.
static double lead_of(const rk_analysis *analysis) {
  const rk_root_move *const moves = analysis->moves;
  double lead = INFINITY;
  for (size_t i = 1; i < analysis->move_count; i++) {
    if (moves[i].score.mate < 0) continue;
    const bool better = moves[i].visits > 0 && moves[i].score.q > moves[0].score.q;
    lead = fmin(lead, better ? 0 : (double)moves[0].visits - moves[i].visits);
  }
  return lead;
}

double planned_time(TimeManager *manager, const rk_analysis *analysis, double now, double speed) {
  const double lead = lead_of(analysis);
  if (isinf(lead)) return now;
  const rk_root_move *const best = analysis->moves;
  if (manager->best && manager->best != best->move) manager->changed = now;
  manager->best = best->move;
  if (now <= manager->share * warm_up) return manager->share;

  manager->peak_q = manager->has_peak ? fmaxf(manager->peak_q, best->score.q) : best->score.q;
  manager->has_peak = true;
  const int doubts = (manager->changed > now / 2) + has_better_rival(analysis) +
                     (best->score.q < manager->peak_q - worrying_fall);
  const double planned = fmin(manager->share * (1 + extension * doubts), manager->most);
  return lead > speed * (planned - now) ? now : planned;
}

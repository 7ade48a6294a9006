#include "src/diff/compare.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "src/core/message.h"
#include "src/diff/endgames.h"
#include "src/diff/env.h"
#include "src/diff/rounding.h"
#include "src/diff/search.h"

// The fp32 figures are ten times the gap between Lc0's fp32 and double precision on trained
// networks. The fp16 share is the gap between Lc0's own fp16 and fp32. int8 has the same, and a
// wider bound on rounding.
Tolerance tolerance_of(rk_precision precision) {
  return precision != RK_PRECISION_FP32 ? (Tolerance){0.011F, 0.25F, 0.011F}
                                        : (Tolerance){5e-4F, 5e-3F, 5e-4F};
}

Tolerance net_tolerance(const rk_net *net, rk_history history, rk_precision first,
                        rk_precision second) {
  Tolerance tolerance = tolerance_of(first == RK_PRECISION_FP32 ? second : first);
  tolerance.net = net;
  tolerance.history = history;
  tolerance.variance = rounding_variance(net, first) + rounding_variance(net, second);
  return tolerance;
}

typedef struct {
  char text[80];
} Label;

static Label square_names(uint64_t set) {
  Label label = {"none"};
  for (int square = 0, length = 0; square < 64 && length < 60; square++)
    if (set >> square & 1)
      length += sprintf(label.text + length, "%s%c%d", length ? " " : "", 'a' + square % 8,
                        1 + square / 8);
  return label;
}

// A move that a faulty backend lists may have any bits.
static Label move_name(const rk_game *game, uint32_t move) {
  Label label;
  if (move >> 12 > 4)
    sprintf(label.text, "move 0x%04x", move);
  else
    rk_move_text(game, (rk_move)move, label.text);
  return label;
}

static void name_value(const rk_game *game, Value v, rk_message *name) {
  static const char *const sets[16] = {
      "White's pieces", "Black's pieces", "pawns", "knights",        "bishops",
      "rooks",          "queens",         "kings", "castling rooks", "en passant square"};
  const Label move = move_name(game, v.quantity == QUANTITY_RESULT ? v.key >> 4 : v.key);
  const char *const stat = rk_stat_name((rk_stat)v.key);
  switch (v.quantity) {
  case QUANTITY_EMBEDDING:
    set_message(name, "channel %u of %s", v.key & 0xffff,
                square_names(1ULL << (v.key >> 16 & 63)).text);
    break;
  case QUANTITY_MOVE: set_message(name, "%s", move.text); break;
  case QUANTITY_RESULT:
    set_message(name, "%s after %s", sets[v.key % 16 % RESULT_SETS], move.text);
    break;
  case QUANTITY_COUNT: set_message(name, "%s", stat); break;
  case QUANTITY_COUNT_HIGH: set_message(name, "the upper half of %s", stat); break;
  case QUANTITY_DISTINCT: set_message(name, "distinct positions at ply %u", v.key); break;
  case QUANTITY_INDEX: set_message(name, "index of %s", move.text); break;
  case QUANTITY_SEARCH: name_search_value(game, v.key, name); break;
  case QUANTITY_ENDGAME: name_endgame_value(v.key, name); break;
  case QUANTITY_ENV: name_env_value(v.key, name); break;
  case QUANTITY_Q: set_message(name, "q"); break;
  case QUANTITY_WDL: set_message(name, "wdl[%u]", v.key); break;
  case QUANTITY_MOVES_LEFT: set_message(name, "moves left"); break;
  case QUANTITY_PROBABILITY: set_message(name, "probability of %s", move.text); break;
  default: set_message(name, "logit of %s", move.text);
  }
}

// Either value may be NULL.
static void describe(const rk_game *game, const Value *a, const Value *b, double allowed,
                     Comparison *comparison) {
  const Value v = a ? *a : *b;
  rk_message *const detail = &comparison->detail;
  comparison->game = game;
  comparison->quantity = v.quantity;
  comparison->key = v.key;
  name_value(game, v, detail);
  if (!a || !b)
    set_message(detail, "%s is %s", detail->text, a ? "extra" : "missing");
  else if (is_real(v.quantity))
    set_message(detail, "%s: %.7g against %.7g, an error of %.2g with %.2g allowed", detail->text,
                a->real, b->real, fabs(a->real - b->real), allowed);
  else if (v.quantity == QUANTITY_RESULT)
    set_message(detail, "%s: %s extra, %s missing", detail->text,
                square_names(a->whole & ~b->whole).text, square_names(b->whole & ~a->whole).text);
  else
    set_message(detail, "%s%s %" PRIu64 " against %" PRIu64, detail->text,
                v.quantity == QUANTITY_MOVE ? ": times listed:" : ":", a->whole, b->whole);
}

static double embedding_scale(Values values) {
  double squares = 0, count = 0;
  for (const Value *v = values.next; v != values.end && v->quantity == QUANTITY_EMBEDDING; v++) {
    squares += isfinite(v->real) ? v->real * v->real : 0;
    count++;
  }
  return squares > count ? sqrt(squares / count) : 1;
}

static double allowed_gap(Value expected, Tolerance tolerance, double scale) {
  switch (expected.quantity) {
  case QUANTITY_EMBEDDING: return tolerance.embedding * fmax(scale, fabs(expected.real));
  case QUANTITY_MOVES_LEFT: return tolerance.moves_left * fmax(1, expected.real);
  case QUANTITY_LOGIT: return tolerance.logit;
  default: return tolerance.share;
  }
}

// `q` is among a position's values, where any win, draw and loss follow it.
static double q_gap(const Value *q, const Value *end, const rk_net *net, double bound) {
  if (!rk_net_has_wdl(net)) return q_bound(q->real, NULL, bound);
  if (end - q < 4 || q[3].quantity != QUANTITY_WDL) return 0;
  return q_bound(q->real, (const double[]){q[1].real, q[2].real, q[3].real}, bound);
}

static double rounding_gap(const Value *expected, const Value *end, const rk_net *net,
                           const HeadBounds *bounds) {
  switch (expected->quantity) {
  case QUANTITY_Q: return q_gap(expected, end, net, bounds->value);
  case QUANTITY_WDL:
    return rk_net_has_wdl(net) ? probability_bound(expected->real, bounds->value) : 0;
  case QUANTITY_MOVES_LEFT: return bounds->moves_left;
  case QUANTITY_PROBABILITY: return probability_bound(expected->real, bounds->policy);
  case QUANTITY_LOGIT: return bounds->policy;
  default: return 0;
  }
}

// What the values of one position show.
typedef struct {
  double worst, used; // as in Comparison
  const Value *a, *b; // the first that differ. One may be NULL, and both are if none does
  double allowed;     // for those
} Gaps;

static bool within(Value a, Value b, double allowed, Gaps *gaps) {
  const double gap = fabs(a.real - b.real);
  if (!isfinite(gap)) return false;
  if (allowed > 0) gaps->used = fmax(gaps->used, gap / allowed);
  if (a.quantity == QUANTITY_Q || a.quantity == QUANTITY_WDL || a.quantity == QUANTITY_PROBABILITY)
    gaps->worst = fmax(gaps->worst, gap);
  return gap <= allowed;
}

// `bounds` may be NULL.
static Gaps find_gaps(Values a, Values b, Tolerance tolerance, const HeadBounds *bounds) {
  const double scale = embedding_scale(b);
  Gaps gaps = {0};
  while (a.next != a.end || b.next != b.end) {
    const uint64_t first = a.next != a.end ? rank_of(*a.next) : UINT64_MAX;
    const uint64_t second = b.next != b.end ? rank_of(*b.next) : UINT64_MAX;
    const Value *const x = first <= second ? a.next++ : NULL;
    const Value *const y = second <= first ? b.next++ : NULL;
    const bool real = x && y && is_real(x->quantity);
    double allowed = real ? allowed_gap(*y, tolerance, scale) : 0;
    if (real && bounds) allowed = fmax(allowed, rounding_gap(y, b.end, tolerance.net, bounds));
    if (real ? within(*x, *y, allowed, &gaps) : x && y && x->whole == y->whole) continue;
    if (!gaps.a && !gaps.b) gaps = (Gaps){gaps.worst, gaps.used, x, y, allowed};
  }
  return gaps;
}

static void compare_position(const rk_game *game, Values a, Values b, Tolerance tolerance,
                             Comparison *comparison) {
  Gaps gaps = find_gaps(a, b, tolerance, NULL);
  rk_status status = RK_OK;
  rk_message why;
  if (tolerance.net && gaps.a && gaps.b && gaps.a->quantity >= QUANTITY_Q) {
    const rk_diff_options *const options = tolerance.options;
    if (options && options->on_step) options->on_step("ref", options->context);
    HeadBounds bounds;
    status = head_bounds(tolerance.net, game, tolerance.history, tolerance.variance, &bounds, &why);
    if (status == RK_OK) gaps = find_gaps(a, b, tolerance, &bounds);
  }
  const bool differs = gaps.a || gaps.b;
  if (differs && comparison->different == 0) {
    describe(game, gaps.a, gaps.b, gaps.allowed, comparison);
    if (status != RK_OK)
      set_message(&comparison->detail, "%s; it may be rounding, whose bound is unknown: %s",
                  comparison->detail.text, why.text);
  }
  comparison->worst = fmax(comparison->worst, gaps.worst);
  comparison->used = fmax(comparison->used, gaps.used);
  comparison->compared++;
  comparison->different += differs;
}

void compare_answers(Games games, const Answers *a, const Answers *b, Tolerance tolerance,
                     Comparison *comparison) {
  for (size_t i = 0; i < games.count; i++)
    compare_position(games.games[i], values_of(a, i), values_of(b, i), tolerance, comparison);
}

void compare_evaluation(const rk_game *game, const rk_evaluation *a, const rk_evaluation *b,
                        Tolerance tolerance, Comparison *comparison) {
  Answers answers = {0};
  for (int side = 0; side < 2; side++) {
    add_heads(&answers, side ? b : a);
    end_position(&answers);
  }
  if (answers.failed) {
    comparison->different++;
    comparison->game = game;
    out_of_memory(&comparison->detail);
  } else {
    compare_position(game, values_of(&answers, 0), values_of(&answers, 1), tolerance, comparison);
  }
  free_answers(&answers);
}

rk_status compare_sides(Side a, Side b, const Question *question, Tolerance tolerance, Games games,
                        Comparison *comparison, rk_message *message) {
  Answers first = {0}, second = {0};
  rk_status status = ask(a, question, games, &first, message);
  if (status == RK_OK) status = ask(b, question, games, &second, message);
  if (status == RK_OK) compare_answers(games, &first, &second, tolerance, comparison);
  free_answers(&first);
  free_answers(&second);
  return status;
}

// Tests whether a position can still reach a work unit's pattern (src/core/perft_unit.h). The
// search prunes those that cannot, and so makes few positions besides the unit's own.
#pragma once

#include "offload/chess/convert.h"
#include "offload/chess/generate.h"
#include "src/core/perft_unit.h"

// The squares that each side must hold and must not, relative to the side to move.
typedef struct {
  Bitboard we_hold, we_lack, they_hold, they_lack;
  int plies; // that are left until the pattern must match
} Pattern;

// A unit's pattern as a position sees it `plies` before the unit's ply. Past that it is empty.
INLINE Pattern pattern_before(const Unit *unit, bool black, int plies) {
  if (plies < 0) return (Pattern){0};
  return (Pattern){relative_to(black, unit->held[black]), relative_to(black, unit->unheld[black]),
                   relative_to(black, unit->held[!black]), relative_to(black, unit->unheld[!black]),
                   plies};
}

INLINE bool has_constraints(Pattern p) { return p.we_hold | p.we_lack | p.they_hold | p.they_lack; }

INLINE Bitboard our_holding(Board b) { return our_pieces(b) & (pawns(b) | ~RANK(2)); }

// What one side must still do to match the pattern, relative to that side.
typedef struct {
  Bitboard surplus; // squares that it holds and must not: it must leave them, or be captured there
  int captures;     // of its pieces that the other side must make; huge if no number would do
} Needs;

// A move leaves one square and fills one; castling, two of the first rank. A pawn that leaves the
// second rank fills none but on the next two.
INLINE Needs find_needs(Board b, Bitboard hold, Bitboard lack, int moves) {
  enum { NEVER = 1000 };
  const Bitboard missing = hold & ~our_holding(b), surplus = lack & our_holding(b);
  if (moves > 0 && castling_rooks(b) & RANK(1) && (missing | surplus) & RANK(1)) moves++;
  const int leaving = count_bits(surplus);
  const int filling = count_bits(surplus & RANK(2)) + count_bits(missing & ~(RANK(3) | RANK(4)));
  const bool impossible = missing & RANK(2) || count_bits(missing) > moves;
  return (Needs){surplus, impossible ? NEVER : (leaving > filling ? leaving : filling) - moves};
}

INLINE bool any_attacked(Board b, Bitboard pieces, Bitboard blockers) {
  Bitboard found = 0;
  while (pieces && !found) found = attackers(b, take_bit(&pieces), blockers);
  return found;
}

// Conservative: never false for a position that can reach the pattern. Exact with no plies left.
INLINE bool may_reach(Board b, Pattern p) {
  const int our_moves = (p.plies + 1) / 2, their_moves = p.plies / 2;
  const Board turned = flip_board(b);
  const Needs ours = find_needs(b, p.we_hold, p.we_lack, our_moves);
  const Needs theirs = find_needs(turned, flip(p.they_hold), flip(p.they_lack), their_moves);
  if (ours.captures > their_moves || theirs.captures > our_moves) return false;
  // No move takes both sides' pawns off their second ranks.
  if (count_bits(ours.surplus & RANK(2)) + count_bits(theirs.surplus & RANK(2)) > p.plies)
    return false;
  if (en_passant_square(b)) return true;
  // If every move of a side must capture, so must its next. Any piece of ours may unblock theirs.
  if (theirs.captures == our_moves && our_moves > 0 &&
      !any_attacked(turned, theirs.surplus, all_pieces(turned)))
    return false;
  return ours.captures < their_moves || their_moves == 0 ||
         any_attacked(b, ours.surplus, their_pieces(b));
}

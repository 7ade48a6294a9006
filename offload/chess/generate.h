// The legal move generator.
//
// It hands whole sets of moves to a sink, which may count them, list them or sort them. The sink
// is a constant and everything is inline, so each use compiles to code of its own. It is right for
// any placement with one king a side, no pawn on an end rank and their king not in check.
#pragma once

#include "offload/chess/attacks.h"
#include "offload/chess/board.h"

// The moves to each of `targets`: by the man on `from`, or, if `step` is not 0, by the pawn that
// many squares before each target.
typedef struct {
  Bitboard targets;
  Square from;
  int step;
  Kind kind;
  Move special;
  Bitboard attacks; // all that a knight, bishop, rook or queen attacks, unless `rare`
  bool rare;        // promotions, en passant, castling and the moves of a pinned piece
} MoveSet;

typedef void (*MoveSink)(void *context, MoveSet set);

// Removes one move from a set that is not empty.
INLINE Move take_move(MoveSet *set) {
  const Square to = take_bit(&set->targets);
  return make_move(set->step ? to - set->step : set->from, to, set->kind) | set->special;
}

// Their men that attack `square`, with sliders stopped by `occupied`.
INLINE Bitboard attackers(Board b, Square square, Bitboard occupied) {
  return ~b.ours & ((diagonally_above(bit(square)) & pawns(b)) |
                    (knight_attacks(square) & knights(b)) | (king_attacks(square) & kings(b)) |
                    (diagonal_attacks(square, occupied) & diagonal_sliders(b)) |
                    (straight_attacks(square, occupied) & straight_sliders(b)));
}

INLINE bool in_check(Board b) { return attackers(b, our_king(b), all_men(b)) != 0; }

// Those of `men` that would attack `square` as sliders on an empty board.
INLINE Bitboard aligned_sliders(Board b, Square square, Bitboard men) {
  const Lines lines = lines_through(square);
  return men & ((lines.diagonal & diagonal_sliders(b)) | (lines.straight & straight_sliders(b)));
}

// What our king's safety asks of our other men.
typedef struct {
  Bitboard answers; // where they may go: everywhere, unless we are in check
  Bitboard pinned;
} Duties;

INLINE Duties find_duties(Board b, Square king) {
  const Bitboard theirs = their_men(b);
  const Bitboard steppers = theirs & ((knight_attacks(king) & knights(b)) |
                                      (diagonally_above(kings(b) & b.ours) & pawns(b)));
  Duties duties = {~(Bitboard)0, 0};
  if (steppers) duties.answers = several(steppers) ? 0 : steppers;
  for (Bitboard rest = aligned_sliders(b, king, theirs); rest;) {
    const Square slider = take_bit(&rest);
    const Bitboard line = between(king, slider), shields = line & all_men(b);
    if (!shields)
      duties.answers &= line | bit(slider);
    else if (!several(shields))
      duties.pinned |= shields & b.ours;
  }
  return duties;
}

// The squares that they attack, with our king lifted off. Unless `everywhere` is set, only the
// king's neighbours are sure to be right.
INLINE Bitboard attacked_squares(Board b, Square king, bool everywhere) {
  const Bitboard theirs = their_men(b), occupied = all_men(b) & ~(kings(b) & b.ours);
  const Bitboard far = everywhere ? ~(Bitboard)0 : 0;
  const Lines near = attack_tables.near_lines[king];
  Bitboard attacked = diagonally_below(pawns(b) & theirs) | king_attacks(their_king(b));
  for (Bitboard rest = knights(b) & theirs & (attack_tables.near_knight[king] | far); rest;)
    attacked |= knight_attacks(take_bit(&rest));
  for (Bitboard rest = diagonal_sliders(b) & theirs & (near.diagonal | far); rest;)
    attacked |= diagonal_attacks(take_bit(&rest), occupied);
  for (Bitboard rest = straight_sliders(b) & theirs & (near.straight | far); rest;)
    attacked |= straight_attacks(take_bit(&rest), occupied);
  return attacked;
}

// The squares from `a` to `b` of one rank, both included.
INLINE Bitboard rank_span(Square a, Square b) {
  return a < b ? (bit(b) << 1) - bit(a) : (bit(a) << 1) - bit(b);
}

// The squares that must not be attacked, and those that must be empty, for castling.
INLINE Bitboard castling_walk(Square king, Square rook) {
  return rank_span(king, castled_king(king, rook));
}

INLINE Bitboard castling_room(Square king, Square rook) {
  return (castling_walk(king, rook) | rank_span(rook, castled_rook(king, rook))) &
         ~(bit(king) | bit(rook));
}

// Those of `men`, on the rank of `king`, that have none of `blockers` in the way of castling.
INLINE Bitboard unblocked_rooks(Square king, Bitboard men, Bitboard blockers) {
  Bitboard unblocked = 0;
  for (Bitboard rest = men; rest;) {
    const Square rook = take_bit(&rest);
    if (!(castling_room(king, rook) & blockers)) unblocked |= bit(rook);
  }
  return unblocked;
}

INLINE void generate_king(Board b, Square king, Duties duties, MoveSink sink, void *context) {
  // A pinned rook shields the square where the king would land.
  const Bitboard partners =
      unblocked_rooks(king, castling_rooks(b) & RANK(1) & ~duties.pinned, all_men(b));
  const Bitboard steps = king_attacks(king) & ~our_men(b);
  if (!(steps | partners)) return;
  const Bitboard attacked = attacked_squares(b, king, partners != 0);
  sink(context, (MoveSet){.targets = steps & ~attacked, .from = king, .kind = KING});

  for (Bitboard rest = partners; rest;) {
    const Square rook = take_bit(&rest);
    if (!(castling_walk(king, rook) & attacked))
      sink(context,
           (MoveSet){bit(rook), .from = king, .kind = KING, .special = SPECIAL, .rare = true});
  }
}

// The pawns that may capture en passant. Two men leave one rank, so each is simply tried.
INLINE Bitboard en_passant_capturers(Board b, Square king) {
  const Bitboard mark = en_passant_mark(b), victim = mark >> 8;
  Bitboard legal = 0;
  for (Bitboard rest = beside(victim) & pawns(b) & b.ours; rest;) {
    const Bitboard pawn = bit(take_bit(&rest));
    if (!(attackers(b, king, all_men(b) ^ pawn ^ victim ^ mark) & ~victim)) legal |= pawn;
  }
  return legal;
}

INLINE void generate_pawns(Board b, Square king, Duties duties, MoveSink sink, void *context) {
  const Bitboard men = pawns(b) & b.ours, empty = ~all_men(b);
  Bitboard ahead = (men & ~duties.pinned) << 8;
  Bitboard left = up_left(men & ~duties.pinned), right = up_right(men & ~duties.pinned);
  if (men & duties.pinned) {
    const Bitboard diagonals = lines_through(king).diagonal, pinned = men & duties.pinned;
    ahead |= (pinned & FILE_A << (king & 7)) << 8;
    left |= up_left(pinned & diagonals) & diagonals;
    right |= up_right(pinned & diagonals) & diagonals;
  }
  ahead &= empty;
  const Bitboard twice = (ahead & RANK(3)) << 8 & empty & duties.answers;
  ahead &= duties.answers;
  left &= their_men(b) & duties.answers;
  right &= their_men(b) & duties.answers;

  sink(context, (MoveSet){ahead & ~RANK(8), .step = 8, .kind = PAWN});
  sink(context, (MoveSet){twice, .step = 16, .kind = PAWN, .special = SPECIAL});
  sink(context, (MoveSet){left & ~RANK(8), .step = 7, .kind = PAWN});
  sink(context, (MoveSet){right & ~RANK(8), .step = 9, .kind = PAWN});
  if ((ahead | left | right) & RANK(8)) {
    NO_UNROLL
    for (int choice = 0; choice < 4; choice++) {
      const Kind kind = choice == 0 ? KNIGHT : (Kind)choice;
      sink(context, (MoveSet){ahead & RANK(8), .step = 8, .kind = kind, .rare = true});
      sink(context, (MoveSet){left & RANK(8), .step = 7, .kind = kind, .rare = true});
      sink(context, (MoveSet){right & RANK(8), .step = 9, .kind = kind, .rare = true});
    }
  }
  if (en_passant_mark(b))
    for (Bitboard rest = en_passant_capturers(b, king); rest;)
      sink(context, (MoveSet){en_passant_mark(b), .from = take_bit(&rest), .kind = PAWN,
                              .special = SPECIAL, .rare = true});
}

INLINE Bitboard piece_attacks(Kind kind, Square from, Bitboard occupied) {
  if (kind == KNIGHT) return knight_attacks(from);
  return (kind & BISHOP ? diagonal_attacks(from, occupied) : 0) |
         (kind & ROOK ? straight_attacks(from, occupied) : 0);
}

INLINE void generate_pieces(Board b, Kind kind, Bitboard men, Bitboard allowed, MoveSink sink,
                            void *context) {
  while (men) {
    const Square from = take_bit(&men);
    const Bitboard attacks = piece_attacks(kind, from, all_men(b));
    sink(context, (MoveSet){attacks & allowed, from, .kind = kind, .attacks = attacks});
  }
}

// Each piece's moves come in one set, castling apart.
INLINE void generate(Board b, MoveSink sink, void *context) {
  const Square king = our_king(b);
  const Duties duties = find_duties(b, king);
  const Bitboard free_men = b.ours & ~duties.pinned, allowed = ~our_men(b) & duties.answers;
  generate_pawns(b, king, duties, sink, context);
  generate_pieces(b, KNIGHT, knights(b) & free_men, allowed, sink, context);
  generate_pieces(b, BISHOP, bishops(b) & free_men, allowed, sink, context);
  generate_pieces(b, ROOK, rooks(b) & free_men, allowed, sink, context);
  generate_pieces(b, QUEEN, queens(b) & free_men, allowed, sink, context);
  if (duties.pinned) {
    for (Bitboard rest = aligned_sliders(b, king, duties.pinned); rest;) {
      const Square from = take_bit(&rest);
      const Bitboard outward = beyond(king, from);
      const Bitboard blockers = outward & all_men(b);
      const Square pinner = from > king ? lowest_bit(blockers) : highest_bit(blockers);
      const Bitboard line = between(king, pinner) | bit(pinner);
      sink(context, (MoveSet){line & allowed, from, .kind = kind_at(b, from), .rare = true});
    }
  }
  generate_king(b, king, duties, sink, context);
}

INLINE void count_set(void *total, MoveSet set) { *(int *)total += count_bits(set.targets); }

INLINE int count_moves(Board b) {
  int total = 0;
  generate(b, count_set, &total);
  return total;
}

INLINE void list_set(void *next, MoveSet set) {
  while (set.targets) *(*(uint16_t **)next)++ = (uint16_t)take_move(&set);
}

INLINE int list_moves(Board b, uint16_t moves[MAX_MOVES]) {
  uint16_t *next = moves;
  generate(b, list_set, (void *)&next);
  return (int)(next - moves);
}

// The board with its en passant mark kept only if the capture is legal.
INLINE Board drop_idle_mark(Board b) {
  if (en_passant_mark(b) && !en_passant_capturers(b, our_king(b))) b.ours = our_men(b);
  return b;
}

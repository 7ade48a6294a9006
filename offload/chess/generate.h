// The legal move generator, with check and pin masks. One thread takes one position.
//
// It passes whole bitboards of moves to a visitor function, which may count, list or classify them.
// The visitor is a compile-time constant and everything is inlined, so each use compiles to
// specialised code. It is correct for any placement with one king a side, no pawn on the first or
// last rank, and their king not in check.
#pragma once

#include "offload/chess/attacks.h"
#include "offload/chess/board.h"

// A set of moves, one to each square of `targets`. If `step` is 0 they are moves of the piece on
// `from`. Otherwise they are pawn moves, each from `step` squares before its target.
typedef struct {
  Bitboard targets;
  Square from;
  int step;
  PieceKind kind;
  Move special;
  Bitboard attacks; // all that a knight, bishop, rook or queen attacks, unless `rare`
  bool rare;        // promotions, en passant, castling and the moves of a pinned piece
} MoveSet;

typedef void (*MoveVisitor)(void *context, MoveSet set);

// Removes one move from a set that is not empty.
INLINE Move take_move(MoveSet *set) {
  const Square to = take_bit(&set->targets);
  return make_move(set->step ? to - set->step : set->from, to, set->kind) | set->special;
}

// Their pieces that attack `square`, with sliders stopped by `occupied`.
INLINE Bitboard attackers(Board b, Square square, Bitboard occupied) {
  return ~b.ours & ((pawn_attacks(square) & pawns(b)) | (knight_attacks(square) & knights(b)) |
                    (king_attacks(square) & kings(b)) |
                    (bishop_attacks(square, occupied) & diagonal_sliders(b)) |
                    (rook_attacks(square, occupied) & straight_sliders(b)));
}

INLINE bool in_check(Board b) { return attackers(b, our_king(b), all_pieces(b)) != 0; }

// Those of `pieces` that would attack `square` as sliders on an empty board.
INLINE Bitboard aligned_sliders(Board b, Square square, Bitboard pieces) {
  const Lines lines = lines_through(square);
  return pieces & ((lines.diagonal & diagonal_sliders(b)) | (lines.straight & straight_sliders(b)));
}

// The masks that make the moves of our pieces other than the king legal.
typedef struct {
  Bitboard check_mask; // the squares that capture or block a checker; all of them if not in check
  Bitboard pinned;
} LegalMasks;

INLINE LegalMasks find_legal_masks(Board b, Square king) {
  const Bitboard theirs = their_pieces(b);
  const Bitboard leaper_checkers =
      theirs & ((knight_attacks(king) & knights(b)) | (pawn_attacks(king) & pawns(b)));
  LegalMasks masks = {~(Bitboard)0, 0};
  if (leaper_checkers) masks.check_mask = more_than_one(leaper_checkers) ? 0 : leaper_checkers;
  for (Bitboard rest = aligned_sliders(b, king, theirs); rest;) {
    const Square slider = take_bit(&rest);
    const Bitboard line = between(king, slider), in_between = line & all_pieces(b);
    if (!in_between)
      masks.check_mask &= line | bit(slider);
    else if (!more_than_one(in_between))
      masks.pinned |= in_between & b.ours;
  }
  return masks;
}

// The squares that they attack, with our king removed so that it blocks no slider. Unless
// `everywhere` is set, the result is only valid on the king's neighbours.
INLINE Bitboard attacked_squares(Board b, Square king, bool everywhere) {
  const Bitboard theirs = their_pieces(b), occupied = all_pieces(b) & ~(kings(b) & b.ours);
  const Bitboard far = everywhere ? ~(Bitboard)0 : 0;
  const Lines near = attack_tables.squares[king].near_lines;
  Bitboard attacked = diagonally_below(pawns(b) & theirs) | king_attacks(their_king(b));
  const Bitboard near_knight = attack_tables.squares[king].near_steps.knight;
  for (Bitboard rest = knights(b) & theirs & (near_knight | far); rest;)
    attacked |= knight_attacks(take_bit(&rest));
  for (Bitboard rest = diagonal_sliders(b) & theirs & (near.diagonal | far); rest;)
    attacked |= bishop_attacks(take_bit(&rest), occupied);
  for (Bitboard rest = straight_sliders(b) & theirs & (near.straight | far); rest;)
    attacked |= rook_attacks(take_bit(&rest), occupied);
  return attacked;
}

// Those of `pieces` that have none of `blockers` in the way of castling. All are on the first rank.
INLINE Bitboard unblocked_rooks(Square king, Bitboard pieces, Bitboard blockers) {
  Bitboard unblocked = 0;
  for (Bitboard rest = pieces; rest;) {
    const Square rook = take_bit(&rest);
    if (!(castling_squares(king, rook).empty & blockers & RANK(1))) unblocked |= bit(rook);
  }
  return unblocked & RANK(1);
}

INLINE void generate_king(Board b, Square king, LegalMasks masks, MoveVisitor visit,
                          void *context) {
  // In Chess960, a castling rook that is pinned is blocking an attack on the king's destination.
  const Bitboard castlers =
      unblocked_rooks(king, castling_rooks(b) & RANK(1) & ~masks.pinned, all_pieces(b));
  const Bitboard steps = king_attacks(king) & ~our_pieces(b);
  if (!(steps | castlers)) return;
  const Bitboard attacked = attacked_squares(b, king, castlers != 0);
  visit(context, (MoveSet){.targets = steps & ~attacked, .from = king, .kind = KING});

  for (Bitboard rest = castlers; rest;) {
    const Square rook = take_bit(&rest);
    if (!(castling_squares(king, rook).king_path & attacked))
      visit(context,
            (MoveSet){bit(rook), .from = king, .kind = KING, .special = SPECIAL, .rare = true});
  }
}

// The pawns that may legally capture en passant. The capture takes two pieces off one rank, which
// the pin mask does not cover, so each is tested by making it.
INLINE Bitboard en_passant_capturers(Board b, Square king) {
  const Bitboard ep_square = en_passant_square(b), victim = ep_square >> 8;
  Bitboard legal = 0;
  for (Bitboard rest = beside(victim) & pawns(b) & b.ours; rest;) {
    const Bitboard pawn = bit(take_bit(&rest));
    if (!(attackers(b, king, all_pieces(b) ^ pawn ^ victim ^ ep_square) & ~victim)) legal |= pawn;
  }
  return legal;
}

// The destinations of the legal pawn moves, but for en passant.
typedef struct {
  Bitboard ahead, twice, left, right;
} PawnTargets;

INLINE PawnTargets find_pawn_targets(Board b, Square king, LegalMasks masks) {
  const Bitboard pieces = pawns(b) & b.ours, empty = ~all_pieces(b);
  Bitboard ahead = (pieces & ~masks.pinned) << 8;
  Bitboard left = up_left(pieces & ~masks.pinned), right = up_right(pieces & ~masks.pinned);
  if (pieces & masks.pinned) {
    const Bitboard diagonals = lines_through(king).diagonal, pinned = pieces & masks.pinned;
    ahead |= (pinned & FILE_A << (king & 7)) << 8;
    left |= up_left(pinned & diagonals) & diagonals;
    right |= up_right(pinned & diagonals) & diagonals;
  }
  ahead &= empty;
  const Bitboard twice = (ahead & RANK(3)) << 8 & empty & masks.check_mask;
  const Bitboard victims = their_pieces(b) & masks.check_mask;
  return (PawnTargets){ahead & masks.check_mask, twice, left & victims, right & victims};
}

// Visits the pawn moves to `targets`, and the captures en passant.
INLINE void generate_pawns(Board b, Square king, PawnTargets targets, MoveVisitor visit,
                           void *context) {
  const Bitboard ahead = targets.ahead, left = targets.left, right = targets.right;
  visit(context, (MoveSet){ahead & ~RANK(8), .step = 8, .kind = PAWN});
  visit(context, (MoveSet){targets.twice, .step = 16, .kind = PAWN, .special = SPECIAL});
  visit(context, (MoveSet){left & ~RANK(8), .step = 7, .kind = PAWN});
  visit(context, (MoveSet){right & ~RANK(8), .step = 9, .kind = PAWN});
  if ((ahead | left | right) & RANK(8)) {
    NO_UNROLL
    for (int choice = 0; choice < 4; choice++) {
      const PieceKind kind = choice == 0 ? KNIGHT : (PieceKind)choice;
      visit(context, (MoveSet){ahead & RANK(8), .step = 8, .kind = kind, .rare = true});
      visit(context, (MoveSet){left & RANK(8), .step = 7, .kind = kind, .rare = true});
      visit(context, (MoveSet){right & RANK(8), .step = 9, .kind = kind, .rare = true});
    }
  }
  if (en_passant_square(b))
    for (Bitboard rest = en_passant_capturers(b, king); rest;)
      visit(context, (MoveSet){en_passant_square(b), .from = take_bit(&rest), .kind = PAWN,
                               .special = SPECIAL, .rare = true});
}

INLINE Bitboard piece_attacks(PieceKind kind, Square from, Bitboard occupied) {
  if (kind == KNIGHT) return knight_attacks(from);
  return (kind & BISHOP ? bishop_attacks(from, occupied) : 0) |
         (kind & ROOK ? rook_attacks(from, occupied) : 0);
}

INLINE void generate_pieces(Board b, PieceKind kind, Bitboard pieces, Bitboard allowed,
                            MoveVisitor visit, void *context) {
  while (pieces) {
    const Square from = take_bit(&pieces);
    const Bitboard attacks = piece_attacks(kind, from, all_pieces(b));
    visit(context, (MoveSet){attacks & allowed, from, .kind = kind, .attacks = attacks});
  }
}

// Visits the moves of all but the pawns. Apart from castling, those of one piece come in one set.
INLINE void generate_non_pawns(Board b, Square king, LegalMasks masks, MoveVisitor visit,
                               void *context) {
  const Bitboard unpinned = b.ours & ~masks.pinned, allowed = ~our_pieces(b) & masks.check_mask;
  generate_pieces(b, KNIGHT, knights(b) & unpinned, allowed, visit, context);
  generate_pieces(b, BISHOP, bishops(b) & unpinned, allowed, visit, context);
  generate_pieces(b, ROOK, rooks(b) & unpinned, allowed, visit, context);
  generate_pieces(b, QUEEN, queens(b) & unpinned, allowed, visit, context);
  if (masks.pinned) {
    for (Bitboard rest = aligned_sliders(b, king, masks.pinned); rest;) {
      const Square from = take_bit(&rest);
      const Bitboard outward = beyond(king, from);
      const Bitboard blockers = outward & all_pieces(b);
      const Square pinner = from > king ? lowest_bit(blockers) : highest_bit(blockers);
      const Bitboard line = between(king, pinner) | bit(pinner);
      visit(context, (MoveSet){line & allowed, from, .kind = kind_at(b, from), .rare = true});
    }
  }
  generate_king(opaque_board(b), king, masks, visit, context);
}

// Visits all legal moves.
INLINE void generate(Board b, MoveVisitor visit, void *context) {
  const Square king = our_king(b);
  const LegalMasks masks = find_legal_masks(b, king);
  generate_pawns(b, king, find_pawn_targets(b, king, masks), visit, context);
  generate_non_pawns(b, king, masks, visit, context);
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

// The board with its en passant square kept only if the capture is legal.
INLINE Board drop_illegal_en_passant(Board b) {
  if (en_passant_square(b) && !en_passant_capturers(b, our_king(b))) b.ours = our_pieces(b);
  return b;
}

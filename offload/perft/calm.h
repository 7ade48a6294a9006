// Counts perft(2) of a position without playing most of the moves of the first ply.
//
// Each move of ours is of one of four kinds:
//
//   calm      It gives no check, and changes no pin and no other piece's attack on the squares
//             where their king could go. It may be a capture. The replies to all calm moves are
//             summed at once: the king's in king_replies.h, and the rest in piece_replies.h.
//   pin move  A slider's move that would be calm, but that it makes a pin or is made by a pinner.
//             It is summed with the calm ones, and the pinned piece's moves are then corrected.
//   check     A piece's move that would be calm, but that this piece gives check. The king's
//             replies are summed with the calm ones, and the captures and blocks are then counted.
//   loud      Any other. It is played, and its replies are counted in the usual way.
//
// The last three go into queues. The tests are conservative: they may class a move as loud that
// need not be, but never the reverse.
#pragma once

#include "offload/perft/corrections.h"
#include "offload/perft/king_lines.h"
#include "offload/perft/king_replies.h"
#include "offload/perft/promotions.h"

// One thread's state while it classifies a position's moves.
typedef struct {
  Board board;
  QueueWriter writer;
  KingLines lines;
  KingZone zone;
  Bitboard loud_from;  // every move of our pieces here is loud
  Bitboard pawn_reach; // of their free pawns
  CalmMoves calm;
  int replies; // those that have been summed so far
} Classifier;

// Their pieces that are not pinned.
INLINE Bitboard free_pieces(const Classifier *c) {
  return their_pieces(c->board) & ~c->lines.pinned;
}

// The destinations that make a move by a piece of `kind` loud, other than the lines of pins.
INLINE Bitboard loud_targets(const Classifier *c, PieceKind kind) {
  Bitboard loud = c->zone.loud_to | full_squares(&c->calm.counts, their_pieces(c->board));
  if (kind != BISHOP && kind != QUEEN) loud |= c->zone.diagonal_lines;
  if (kind != ROOK && kind != QUEEN) loud |= c->zone.straight_lines;
  // The slider that our king captures may be checking it, and corrections.h has no rule for that.
  if (kind == KING) loud |= diagonal_sliders(c->board) | straight_sliders(c->board);
  return loud;
}

INLINE PawnTargets calm_pawn_targets(const Classifier *c, PawnTargets all) {
  const Board b = c->board;
  const Bitboard theirs = their_pieces(b), king = kings(b) & theirs;
  const Bitboard loud =
      loud_targets(c, PAWN) | c->lines.pin_lines | RANK(8) | diagonally_below(king);
  // A double push is loud if a pin may forbid the capture en passant,
  const bool rank_pin = king & RANK(4) && straight_sliders(b) & b.ours & RANK(4);
  const Bitboard doubtful = beside(pawns(b) & theirs & (rank_pin ? RANK(4) : c->lines.pinned));
  // or if it lengthens the ray of a rook or queen behind it.
  const Bitboard rook_behind = (straight_sliders(b) & theirs & RANK(1)) << 24;
  return (PawnTargets){
      all.ahead & ~(c->loud_from << 8 | loud),
      all.twice & ~(c->loud_from << 16 | loud | doubtful | rook_behind) & RANK(4),
      all.left & ~(c->loud_from << 7 | loud),
      all.right & ~(c->loud_from << 9 | loud | all.left), // so that no two share a target
  };
}

// Must come before the pieces' moves, since it starts the sums.
INLINE void classify_pawn_moves(Classifier *c, Square our_king, PawnTargets all) {
  enqueue_promotions(c->writer, all, c->zone.entered | bit(c->zone.king));
  const PawnTargets calm = calm_pawn_targets(c, all);
  const Bitboard targets = calm.ahead | calm.twice | calm.left | calm.right;
  c->calm.pawns = calm;
  c->calm.total = count_bits(targets);
  increment_counts(&c->calm.counts, targets | calm.ahead >> 8);
  increment_counts(&c->calm.counts, calm.twice >> 16);
  increment_counts(&c->calm.counts, calm.left >> 7);
  increment_counts(&c->calm.counts, calm.right >> 9);

  const Bitboard their_pawns = free_pieces(c) & pawns(c->board);
  const int en_passant = count_bits(calm.twice << 1 & ~FILE_A & their_pawns) +
                         count_bits(calm.twice >> 1 & ~FILE_H & their_pawns);
  c->replies = king_replies_to_pawns(c->board, &c->zone, targets, &c->calm.counts) + en_passant +
               pawn_against_pawn_correction(calm, their_pawns);

  const PawnTargets loud = {all.ahead & ~calm.ahead & ~RANK(8), all.twice & ~calm.twice,
                            all.left & ~calm.left & ~RANK(8), all.right & ~calm.right & ~RANK(8)};
  generate_pawns(c->board, our_king, loud, enqueue_loud, &c->writer);
}

// Our castling changes only our first rank, where their pieces' rays end anyway, so it changes none
// of their moves. It is calm if nothing of theirs is near, and the rook does not affect their king
// from its old square or its new one.
INLINE bool is_calm_castling(const Classifier *c, Square king, Square rook) {
  const Board b = c->board;
  const Square castled = castled_rook(king, rook);
  const Bitboard near = (straight_sliders(b) & RANK(1)) | (pawns(b) & RANK(2)) |
                        (kings(b) & (RANK(1) | RANK(2) | RANK(3)));
  const Bitboard attacks = rook_attacks(rook, all_pieces(b)) | rook_attacks(castled, all_pieces(b));
  return !(near & ~b.ours) && !(attacks & c->zone.entered) &&
         !has(c->lines.straight_pins, castled) && !has(c->lines.pinners, rook);
}

// The set is one castling, or the moves of a pinned piece.
INLINE void classify_rare_moves(Classifier *c, MoveSet set) {
  if (set.special && is_calm_castling(c, set.from, only_bit(set.targets))) {
    c->calm.total++;
    c->replies += king_replies_now(c->board, &c->zone);
  } else {
    enqueue(c->writer, LOUD_MOVES, set);
  }
}

INLINE Bitboard by_kind(PieceKind kind, Bitboard diagonal, Bitboard straight) {
  return (kind & BISHOP ? diagonal : 0) | (kind & ROOK ? straight : 0);
}

// The targets of one piece's moves, by kind. `calm` includes the pin moves.
typedef struct {
  Bitboard calm, checks, pins;
  bool by_pinner;
} PieceTargets;

INLINE PieceTargets sort_targets(const Classifier *c, MoveSet set) {
  const Bitboard allowed =
      has(c->loud_from, set.from) ? 0 : set.targets & ~loud_targets(c, set.kind);
  const Bitboard targets = allowed & ~c->lines.pin_lines;
  if (set.kind == KING) return (PieceTargets){targets};
  if (set.kind == KNIGHT) {
    const Bitboard checks = knight_attacks(c->zone.king);
    return (PieceTargets){targets & ~checks, targets & checks};
  }
  const Bitboard checks = by_kind(set.kind, c->lines.diagonal_checks, c->lines.straight_checks);
  const Bitboard pins = by_kind(set.kind, c->lines.diagonal_pins, c->lines.straight_pins);
  if (!has(c->lines.pinners, set.from))
    return (PieceTargets){targets & ~checks, targets & checks, targets & pins & ~checks};
  // A pinner's move is loud if it gives check or makes another pin, but it may shorten its own.
  const Bitboard closer = allowed & between(c->zone.king, set.from) & ~all_pieces(c->board);
  const Bitboard calm = (targets & ~pins) | closer;
  return (PieceTargets){calm, 0, calm, true};
}

// A MoveVisitor, for the moves of all but the pawns.
INLINE void classify_piece_moves(void *classifier, MoveSet set) {
  Classifier *const c = (Classifier *)classifier;
  if (!set.targets) return;
  c->board = opaque_board(c->board);
  if (set.rare) {
    classify_rare_moves(c, set);
    return;
  }
  const PieceTargets targets = sort_targets(c, set);
  const Move pinner = targets.by_pinner ? BY_PINNER : 0;
  enqueue(c->writer, PIN_MOVES, (MoveSet){targets.pins, set.from, .special = pinner});
  enqueue(c->writer, CHECKS, (MoveSet){targets.checks, set.from});
  MoveSet loud = set, calm = set;
  loud.targets ^= targets.calm | targets.checks;
  enqueue(c->writer, LOUD_MOVES, loud);

  calm.targets = targets.calm;
  if (set.kind == KING) calm.attacks = king_attacks(set.from);
  if (set.kind != KNIGHT && set.kind != KING)
    c->replies += facing_correction(c->board, calm, free_pieces(c));
  if (set.kind != KNIGHT && has(c->pawn_reach, set.from))
    c->replies += pawn_contact_correction(c->board, calm, free_pieces(c) & pawns(c->board));
  c->replies += king_replies_to_piece(c->board, &c->zone, calm, targets.checks);

  const int count = count_bits(calm.targets);
  c->calm.total += count;
  increment_counts(&c->calm.counts, calm.targets);
  set_count(&c->calm.counts, ORIGIN_PLANES - (set.kind != QUEEN), set.from, count);
}

// Queues the moves that are not calm, and returns the replies that are not left to the queues. The
// queued checks will need `*pinned`, their pinned pieces.
INLINE int classify_moves(Board b, QueueWriter writer, Bitboard *pinned) {
  const Square king = their_king(b);
  Classifier c = {b, writer, find_king_lines(b, king)};
  *pinned = c.lines.pinned;
  c.zone = find_king_zone(b, king, c.lines.pinned);
  c.loud_from = c.lines.discoverers | c.zone.loud_from;
  c.pawn_reach = pawn_reach(free_pieces(&c) & pawns(b));

  c.board = opaque_board(c.board);
  const Square own_king = our_king(c.board);
  const LegalMasks masks = find_legal_masks(c.board, own_king);
  classify_pawn_moves(&c, own_king, find_pawn_targets(c.board, own_king, masks));
  c.board = opaque_board(c.board);
  generate_non_pawns(c.board, own_king, masks, classify_piece_moves, &c);

  // A pinned piece has the same moves after every calm move, but for those of its pinner.
  c.board = opaque_board(c.board);
  for (Bitboard rest = c.lines.pinners; rest;) {
    const Square pinner = take_bit(&rest);
    const int moves = c.calm.total - count_at(&c.calm.counts, ORIGIN_PLANES, pinner);
    c.replies += moves * pinned_moves(c.board, king, pinner);
  }
  return c.replies + piece_replies(c.board, &c.calm, free_pieces(&c));
}

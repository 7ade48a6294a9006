// The replies of their king, its steps and its castling, summed over our calm moves and checks.
//
// Lift one piece of ours off the board, and call a square "safe" if no other piece attacks it.
// After a move of the lifted piece, the king may step to each safe square that the piece does not
// attack from its destination. Attacks are symmetric, so one attack set from that square and one
// population count give the number of the piece's moves that take it from the king.
//
// That fails if the move opens or closes another piece's line to the square. Such moves are loud.
#pragma once

#include "offload/chess/generate.h"
#include "offload/perft/square_counts.h"

// Our attacks on the zone: the neighbours of their king, and the squares that it crosses to castle.
typedef struct {
  Square king;
  Bitboard entered;  // the squares of the zone that the king could enter, were they not attacked
  Bitboard once;     // the squares of the zone that we attack,
  Bitboard twice;    // and those of them that we still attack with any one piece lifted
  Bitboard castlers; // their rooks with room to castle, moved down to the first rank
  Bitboard loud_from, loud_to;

  // The squares between a slider of ours and the zone. A piece that arrives there closes the line,
  // unless it slides along that line too.
  Bitboard diagonal_lines, straight_lines;
} KingZone;

INLINE void add_attacks(KingZone *zone, Bitboard attacks) {
  zone->twice |= zone->once & attacks;
  zone->once |= attacks;
}

// The squares that their king enters in castling with the rook on `file`.
INLINE Bitboard their_castling_path(Square king, int file) {
  return castling_squares(king & 7, file).king_path << 56 & ~bit(king);
}

// The squares that must be empty for that castling.
INLINE Bitboard their_castling_room(Square king, int file) {
  return castling_squares(king & 7, file).empty << 56;
}

// Finds the castlers, and returns the king's paths.
INLINE Bitboard find_castlers(Board b, Bitboard pinned, KingZone *zone) {
  Bitboard paths = 0;
  for (Bitboard rest = castling_rooks(b) >> 56; rest;) {
    const int file = take_bit(&rest);
    const Bitboard in_the_way = their_castling_room(zone->king, file) & all_pieces(b);
    if (in_the_way & ~b.ours) continue;
    // A piece that leaves their first rank may allow castling. In Chess960, one that arrives behind
    // the rook may pin it.
    zone->loud_from = RANK(8);
    zone->loud_to |= beyond(zone->king, 56 + file) & RANK(8);
    if (in_the_way || has(pinned, 56 + file)) continue;
    zone->castlers |= bit(file) & RANK(1);
    paths |= their_castling_path(zone->king, file);
  }
  return paths;
}

// Adds the attacks on `squares`, the whole zone, of our sliders on `near` along the lines of
// `kind`, BISHOP or ROOK. Returns the squares of those lines.
INLINE Bitboard add_slider_attacks(Board b, PieceKind kind, Bitboard near, Bitboard squares,
                                   KingZone *zone) {
  const Bitboard sliders = b.ours & (kind == ROOK ? straight_sliders(b) : diagonal_sliders(b));
  Bitboard lines = 0;
  for (Bitboard pieces = sliders & near; pieces;) {
    const Square slider = take_bit(&pieces);
    const Lines through = lines_through(slider);
    const Bitboard aligned = squares & (kind == ROOK ? through.straight : through.diagonal);
    if (!aligned) continue;
    const Bitboard attacks = piece_attacks(kind, slider, all_pieces(b));
    const Bitboard x_rays =
        aligned & piece_attacks(kind, slider, all_pieces(b) & ~(attacks & b.ours)) & ~attacks;
    add_attacks(zone, attacks);
    for (Bitboard rest = attacks & zone->entered; rest;) lines |= between(slider, take_bit(&rest));
    for (Bitboard rest = x_rays; rest;) {
      const Square square = take_bit(&rest);
      const Bitboard blocker = between(slider, square) & all_pieces(b);
      if (blocker & sliders)
        zone->twice |= bit(square); // a battery: whichever moves, the other attacks the square
      else if (has(zone->entered, square))
        zone->loud_from |= blocker;
      else
        zone->loud_to |= bit(square); // a pawn that captures there would be defended from behind
    }
  }
  return lines;
}

INLINE KingZone find_king_zone(Board b, Square king, Bitboard pinned) {
  KingZone zone = {king};
  const Bitboard paths = find_castlers(b, pinned, &zone), far = paths ? ~(Bitboard)0 : 0;
  const Bitboard squares = king_attacks(king) | paths;
  zone.entered = (king_attacks(king) & ~their_pieces(b)) | paths;
  const Lines near = attack_tables.squares[king].near_lines;
  const Bitboard near_knight = attack_tables.squares[king].near_steps.knight;

  zone.once = up_left(pawns(b) & b.ours);
  add_attacks(&zone, up_right(pawns(b) & b.ours));
  add_attacks(&zone, king_attacks(our_king(b)));
  for (Bitboard rest = knights(b) & b.ours & (near_knight | far); rest;)
    add_attacks(&zone, knight_attacks(take_bit(&rest)));
  zone.diagonal_lines = add_slider_attacks(b, BISHOP, near.diagonal | far, squares, &zone);
  zone.straight_lines = add_slider_attacks(b, ROOK, near.straight | far, squares, &zone);
  return zone;
}

// The king's moves as the board stands.
INLINE int king_replies_now(Board b, const KingZone *zone) {
  int replies = count_bits(king_attacks(zone->king) & ~their_pieces(b) & ~zone->once);
  for (Bitboard rest = zone->castlers & RANK(1); rest;)
    replies += !(their_castling_path(zone->king, take_bit(&rest)) & zone->once);
  return replies;
}

INLINE Bitboard attacks_from(PieceKind kind, Square square, Bitboard occupied) {
  return kind == KING ? king_attacks(square) : piece_attacks(kind, square, occupied);
}

// The squares from which a piece of `kind` could attack a neighbour of their king.
INLINE Bitboard near_squares(PieceKind kind, Square king) {
  const SquareTables *const tables = &attack_tables.squares[king];
  if (kind == KING) return tables->near_steps.king;
  if (kind == KNIGHT) return tables->near_steps.knight;
  return (kind & BISHOP ? tables->near_lines.diagonal : 0) |
         (kind & ROOK ? tables->near_lines.straight : 0);
}

// The king's replies to the moves of one piece: to those of `calm`, and to its `checks`.
INLINE int king_replies_to_piece(Board b, const KingZone *zone, MoveSet calm, Bitboard checks) {
  // A king in check does not shield the square behind it.
  const Bitboard occupied = all_pieces(b) ^ bit(calm.from) ^ bit(zone->king);
  const Bitboard targets = calm.targets | checks, theirs = their_pieces(b);
  const Bitboard safe = ~zone->once | (calm.attacks & ~zone->twice);
  const Bitboard neighbours = king_attacks(zone->king) & safe, steps = neighbours & ~theirs;
  int replies = count_bits(targets) * count_bits(steps);
  // The king can take back on a neighbour that no other piece defends.
  if (calm.kind != KING) replies += count_bits(targets & neighbours & theirs);

  // After a move, a bishop or a knight attacks only squares of the colour that it started on.
  const Bitboard reach = calm.kind == BISHOP || calm.kind == KNIGHT
                             ? attack_tables.squares[calm.from].colour
                             : ~(Bitboard)0;
  if (targets & near_squares(calm.kind, zone->king))
    for (Bitboard rest = steps & reach; rest;)
      replies -= count_bits(targets & attacks_from(calm.kind, take_bit(&rest), occupied));

  // A move allows castling unless it takes the rook, gets in the way or attacks the king's path.
  for (Bitboard rest = zone->castlers & RANK(1); rest;) {
    const int file = take_bit(&rest);
    const Bitboard path = their_castling_path(zone->king, file);
    if (path & ~safe) continue;
    Bitboard allowing = calm.targets & ~(their_castling_room(zone->king, file) | bit(file) << 56);
    for (Bitboard squares = path & reach; squares;)
      allowing &= ~attacks_from(calm.kind, take_bit(&squares), occupied);
    replies += count_bits(allowing);
  }
  return replies;
}

// The king's replies to our calm pawn moves, one to each of `targets`. `counts` has them by pawn.
INLINE int king_replies_to_pawns(Board b, const KingZone *zone, Bitboard targets,
                                 const SquareCounts *counts) {
  const Bitboard neighbours = king_attacks(zone->king), theirs = their_pieces(b);
  const Bitboard steps = neighbours & ~theirs & ~zone->once;
  const Bitboard attacked_once = neighbours & zone->once & ~zone->twice;
  int replies = count_bits(targets) * count_bits(steps) +
                count_bits(targets & attacked_once & theirs) -
                count_bits(targets & down_left(steps)) - count_bits(targets & down_right(steps));
  for (Bitboard rest = zone->castlers & RANK(1); rest;) {
    const Bitboard path = their_castling_path(zone->king, take_bit(&rest));
    if (!(path & zone->once)) replies += count_bits(targets & ~diagonally_below(path));
  }
  // A pawn that moves gives up the squares that it alone attacked.
  const Bitboard guarded = attacked_once & ~theirs;
  for (Bitboard rest = diagonally_below(guarded) & pawns(b) & b.ours; rest;) {
    const Square pawn = take_bit(&rest);
    replies += count_at(counts, ARRIVAL_PLANES, pawn) * count_bits(pawn_attacks(pawn) & guarded);
  }
  return replies;
}

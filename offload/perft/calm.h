// Counting two plies without playing most of the first.
//
// Count their replies as if we passed. A move is calm if it is a plain move to an empty square that
// leaves their pins, their king's moves and their right to en passant as they were. It then changes
// that count only through the pawn and slider moves that its origin frees and its destination
// blocks, and those two effects add. So the sum over all calm moves needs only, for each square,
// how many of them leave it or reach it. Every other move is loud, and is played.
//
// The tests for loudness may call a calm move loud, never the reverse.
#pragma once

#include "offload/chess/generate.h"

// Which of our moves are loud.
typedef struct {
  Bitboard from;                                                  // every move of these men
  Bitboard to_pawn, to_knight, to_diagonal, to_straight, to_king; // a move of that kind to here
  Bitboard to_any;
  Bitboard pinned; // their pinned men, whose moves no calm move changes
} Noise;

// Moves that give check, or make or break a pin.
INLINE void hear_checks_and_pins(Board b, Square king, Noise *noise) {
  const Bitboard occupied = all_men(b), ours = our_men(b), theirs = their_men(b);
  for (Bitboard rest = aligned_sliders(b, king, ours); rest;) {
    const Square slider = take_bit(&rest);
    const Bitboard line = between(king, slider);
    if (several(line & theirs) || several(line & ours)) continue;
    if (line & ours) {
      noise->from |= line;
    } else {
      noise->from |= bit(slider);
      noise->to_any |= line;
      noise->pinned |= line & theirs;
    }
  }
  noise->to_diagonal =
      diagonal_attacks(king, occupied & ~(diagonal_attacks(king, occupied) & theirs));
  noise->to_straight =
      straight_attacks(king, occupied & ~(straight_attacks(king, occupied) & theirs));
  noise->to_knight = knight_attacks(king);
  noise->to_pawn = diagonally_below(kings(b) & theirs);
}

// Moves that could change whether we attack `square`, where their king might go.
INLINE void hear_king_square(Board b, Square square, Noise *noise) {
  const Bitboard occupied = all_men(b), pawn_posts = diagonally_below(bit(square));
  const Steps steps = attack_tables.steps[square];
  Bitboard guards =
      b.ours & ((pawn_posts & pawns(b)) | (steps.knight & knights(b)) | (steps.king & kings(b)));
  Bitboard screens = 0;
  for (Bitboard rest = aligned_sliders(b, square, b.ours); rest;) {
    const Square slider = take_bit(&rest);
    const Bitboard shields = between(square, slider) & occupied;
    if (!shields) guards |= bit(slider);
    if (!several(shields)) screens |= shields;
  }
  if (guards) {
    // One move can take away one guard and block one other.
    if (!several(guards)) noise->from |= guards;
    noise->to_any |= between(square, lowest_bit(guards)) | between(square, highest_bit(guards));
  } else {
    noise->from |= screens;
    noise->to_pawn |= pawn_posts;
    noise->to_knight |= steps.knight;
    noise->to_king |= steps.king;
    noise->to_diagonal |= diagonal_attacks(square, occupied);
    noise->to_straight |= straight_attacks(square, occupied);
  }
}

// The squares where a man stops a double step of `men`, their pawns, that nothing else stops.
INLINE Bitboard double_step_squares(Bitboard men, Bitboard empty) {
  const Bitboard first = (men & RANK(7)) >> 8;
  return (first & empty << 8) | (first & empty) >> 8;
}

INLINE Noise find_noise(Board b) {
  const Square king = their_king(b);
  const Bitboard theirs = their_men(b);
  Noise noise = {.to_any = theirs};
  hear_checks_and_pins(b, king, &noise);

  Bitboard zone = king_attacks(king) & ~theirs;
  for (Bitboard rest = unblocked_rooks(king, castling_rooks(b) & RANK(8), theirs); rest;) {
    zone |= castling_walk(king, take_bit(&rest)) & ~bit(king);
    noise.from |= RANK(8);
    noise.to_any |= RANK(8);
  }
  while (zone) hear_king_square(b, take_bit(&zone), &noise);

  // Their promotions would count four times.
  const Bitboard their_pawns = pawns(b) & theirs;
  const Bitboard crowns = (their_pawns >> 8 | diagonally_below(their_pawns)) & RANK(1);
  noise.from |= crowns;
  noise.to_any |= crowns;
  // The effects do not add when origin and destination both lie in one double step,
  noise.from |= double_step_squares(their_pawns, ~all_men(b)) & ~knights(b) & ~bishops(b);
  // nor for a double step away from their rook or queen. slider_change sees to single steps.
  noise.from |= (straight_sliders(b) & theirs & RANK(1)) << 8 & pawns(b);
  return noise;
}

// A number from 0 to 15 for each square, one bit in each plane.
typedef struct {
  Bitboard planes[4];
} Traffic;

// Adds 1 on each of `squares`, which hold less than 15.
INLINE void add_traffic(Traffic *traffic, Bitboard squares) {
  UNROLL
  for (int i = 0; i < 4; i++) {
    const Bitboard carry = traffic->planes[i] & squares;
    traffic->planes[i] ^= squares;
    squares = carry;
  }
}

INLINE int traffic_at(const Traffic *traffic, Square square) {
  int total = 0;
  UNROLL
  for (int i = 0; i < 4; i++) total |= has(traffic->planes[i], square) << i;
  return total;
}

INLINE int traffic_over(const Traffic *traffic, Bitboard squares) {
  int total = 0;
  UNROLL
  for (int i = 0; i < 4; i++) total += count_bits(traffic->planes[i] & squares) << i;
  return total;
}

// The state of one position's sorting into calm and loud.
typedef struct {
  Board board;
  Noise noise;
  Traffic traffic; // the calm moves that leave each man of ours, and that reach each empty square
  int calm_moves;
} Sorter;

INLINE Sorter start_sorting(Board b) { return (Sorter){.board = b, .noise = find_noise(b)}; }

INLINE Bitboard calm_pawn_moves(Sorter *sorter, MoveSet set) {
  const Board b = sorter->board;
  const Noise *const noise = &sorter->noise;
  if (set.step % 8 != 0) return 0;
  Bitboard calm = set.targets & ~(noise->from << set.step | noise->to_any | noise->to_pawn);
  if (set.step == 16) calm &= ~beside(pawns(b) & their_men(b));
  add_traffic(&sorter->traffic, calm | calm >> set.step);
  sorter->calm_moves += count_bits(calm);
  return calm;
}

INLINE Bitboard calm_piece_moves(Sorter *sorter, MoveSet set) {
  const Board b = sorter->board;
  const Noise *const noise = &sorter->noise;
  // Traffic has room for 15, so a square's ninth arrival is loud.
  Bitboard loud = noise->to_any | sorter->traffic.planes[3];
  if (set.kind == KNIGHT) {
    loud |= noise->to_knight;
  } else if (set.kind == KING) {
    loud |= noise->to_king;
  } else {
    loud |=
        (set.kind & BISHOP ? noise->to_diagonal : 0) | (set.kind & ROOK ? noise->to_straight : 0);
    // The effects do not add along the line of a slider that attacks this one.
    Bitboard facing = set.attacks & ~b.ours;
    if (set.kind == BISHOP) facing &= diagonal_sliders(b);
    if (set.kind == ROOK) facing &= straight_sliders(b);
    if (set.kind == QUEEN) facing = aligned_sliders(b, set.from, facing);
    while (facing) {
      const Square slider = take_bit(&facing);
      loud |= between(slider, set.from) | beyond(slider, set.from);
    }
  }
  const Bitboard calm = has(noise->from, set.from) ? 0 : set.targets & ~loud;
  const int count = count_bits(calm);
  if (set.kind == QUEEN && count > 15) return 0;
  add_traffic(&sorter->traffic, calm);
  UNROLL
  for (int i = 0; i < 4; i++) sorter->traffic.planes[i] |= (Bitboard)(count >> i & 1) << set.from;
  sorter->calm_moves += count;
  return calm;
}

// Records the calm moves of a set, and returns the targets of the loud ones.
INLINE Bitboard sort_moves(Sorter *sorter, MoveSet set) {
  if (set.rare) return set.targets;
  return set.targets ^ (set.step ? calm_pawn_moves(sorter, set) : calm_piece_moves(sorter, set));
}

// A man of ours stops their pawns' steps onto its square, and offers them a capture there.
INLINE int pawn_change(const Sorter *sorter) {
  const Board b = sorter->board;
  const Bitboard men = pawns(b) & ~b.ours & ~sorter->noise.pinned, occupied = all_men(b);
  const Bitboard steps[2] = {men >> 8, double_step_squares(men, ~occupied)};
  const Bitboard captures[2] = {down_left(men), down_right(men)};

  // Leaving a square gains its steps and loses its captures; arriving does the reverse. Each loss
  // is written as 1 - loss, so that the four terms add as bits, to 2 more than the truth.
  Bitboard ones[2], twos[2];
  UNROLL
  for (int i = 0; i < 2; i++) {
    const Bitboard differs = steps[i] ^ captures[i];
    ones[i] = ~differs;
    twos[i] = differs & ~(steps[i] ^ occupied);
  }
  const Bitboard carry = ones[0] & ones[1];
  return traffic_over(&sorter->traffic, ones[0] ^ ones[1]) +
         2 * traffic_over(&sorter->traffic, (twos[0] ^ twos[1]) | carry) +
         4 * traffic_over(&sorter->traffic, twos[0] & twos[1]) - 4 * sorter->calm_moves;
}

// Their sliders of `kind`, BISHOP or ROOK, reach further when a man leaves, less far when one
// comes.
INLINE int slider_change(const Sorter *sorter, Kind kind, Bitboard men) {
  const Board b = sorter->board;
  const Traffic *const traffic = &sorter->traffic;
  const Bitboard occupied = all_men(b), theirs = their_men(b);
  const Bitboard busy =
      traffic->planes[0] | traffic->planes[1] | traffic->planes[2] | traffic->planes[3];
  int change = 0;
  for (men &= theirs & ~sorter->noise.pinned; men;) {
    const Square slider = take_bit(&men);
    const Bitboard attacks = piece_attacks(kind, slider, occupied);
    const Magic *const magics =
        kind == ROOK ? attack_tables.straight_magic : attack_tables.diagonal_magic;
    Bitboard touched = attacks & busy & magics[slider].mask; // nothing lies past the edge
    if (!touched) continue;
    if (kind == ROOK) {
      // A pawn stays on the file: a step towards the slider frees nothing, one away a square.
      const Bitboard ahead = touched & pawns(b) & FILE_A << (slider & 7);
      change += ahead > bit(slider);
      touched ^= ahead;
    }
    const Bitboard through = piece_attacks(kind, slider, occupied & ~touched);
    while (touched) {
      const Square square = take_bit(&touched);
      const bool leaves = has(occupied, square);
      const int length =
          count_bits(beyond(slider, square) & ~theirs & (leaves ? through : attacks));
      change += (leaves ? length : -length) * traffic_at(traffic, square);
    }
  }
  return change;
}

// The replies to all calm moves number calm_moves times the replies to a pass, plus this.
INLINE int calm_change(const Sorter *sorter) {
  return pawn_change(sorter) + slider_change(sorter, BISHOP, diagonal_sliders(sorter->board)) +
         slider_change(sorter, ROOK, straight_sliders(sorter->board));
}

// A move that changes nothing for their replies.
INLINE Move pass_move(Board b) { return make_move(our_king(b), our_king(b), KING); }
INLINE bool is_pass(Move move) { return move_from(move) == move_to(move); }

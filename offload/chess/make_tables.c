// A build step: writes the C file that defines attack_tables to the path given.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "offload/chess/attacks.h"
#include "offload/chess/board.h"
#include "src/core/random.h"

typedef struct {
  int file, rank;
} Step;

static const Step diagonals[] = {{1, 1}, {1, -1}, {-1, -1}, {-1, 1}};
static const Step straights[] = {{0, 1}, {1, 0}, {0, -1}, {-1, 0}};
static const Step jumps[] = {{1, 2},   {2, 1},   {2, -1}, {1, -2},
                             {-1, -2}, {-2, -1}, {-2, 1}, {-1, 2}};

// The squares from `square` on in one direction, up to and including the first occupied one.
static Bitboard ray(Square square, Step step, Bitboard occupied) {
  Bitboard reached = 0;
  unsigned file = square % 8 + step.file, rank = square / 8 + step.rank;
  for (; file < 8 && rank < 8 && !(reached & occupied); file += step.file, rank += step.rank)
    reached |= bit((Square)(rank * 8 + file));
  return reached;
}

static Bitboard rays(Square square, const Step steps[4], Bitboard occupied) {
  Bitboard reached = 0;
  for (int i = 0; i < 4; i++) reached |= ray(square, steps[i], occupied);
  return reached;
}

// Tries sparse random factors until one sends no two different attack sets to one index.
static Magic find_magic(Square square, const Step steps[4], int bits, Bitboard *table,
                        Random *random) {
  const Bitboard edges =
      ((RANK(1) | RANK(8)) & ~RANK(square / 8 + 1)) | ((FILE_A | FILE_H) & ~(FILE_A << square % 8));
  Magic magic = {.mask = rays(square, steps, 0) & ~edges};
  for (;;) {
    magic.factor = ~(uint64_t)0;
    for (int i = 0; i < 3; i++) magic.factor &= random_next(random);
    if (count_bits(magic.mask * magic.factor >> 56) < 6) continue;
    memset(&table[square << bits], 0, sizeof *table << bits);
    for (Bitboard occupied = 0;;) {
      Bitboard *const entry = &table[magic_index(magic, bits, square, occupied)];
      const Bitboard attacks = rays(square, steps, occupied);
      if (*entry && *entry != attacks) break;
      *entry = attacks;
      occupied = (occupied - magic.mask) & magic.mask;
      if (!occupied) return magic;
    }
  }
}

static void fill_square(AttackTables *tables, Square square, Random *random) {
  const Bitboard all = ~(Bitboard)0;
  SquareTables *const own = &tables->squares[square];
  own->diagonal_magic = find_magic(square, diagonals, DIAGONAL_BITS, tables->diagonal, random);
  own->straight_magic = find_magic(square, straights, STRAIGHT_BITS, tables->straight, random);
  own->pawn = diagonally_above(bit(square));
  own->colour = (square / 8 + square) % 2 ? 0x55aa55aa55aa55aa : 0xaa55aa55aa55aa55;
  const Lines lines = {rays(square, diagonals, 0), rays(square, straights, 0)};
  const LeaperAttacks steps = {rays(square, jumps, all) | rays(square, jumps + 4, all),
                               rays(square, diagonals, all) | rays(square, straights, all)};
  own->lines = lines;
  own->steps = steps;
  for (Square above = square + 1; above < 64; above++)
    tables->policy_offset[above] += count_bits(lines.diagonal | lines.straight | steps.knight);

  for (Bitboard rest = steps.king; rest;) {
    SquareTables *const neighbour = &tables->squares[take_bit(&rest)];
    neighbour->near_lines.diagonal |= lines.diagonal;
    neighbour->near_lines.straight |= lines.straight;
    neighbour->near_steps.knight |= steps.knight;
    neighbour->near_steps.king |= steps.king;
  }
  for (int i = 0; i < 8; i++) {
    const Step step = i < 4 ? diagonals[i] : straights[i - 4];
    for (Bitboard rest = ray(square, step, 0); rest;) {
      const Square other = take_bit(&rest);
      tables->between[square * 64 + other] = ray(square, step, bit(other)) & ~bit(other);
      tables->beyond[square * 64 + other] = ray(other, step, 0);
    }
  }
}

// The squares from `a` to `b` of one rank, both included.
static Bitboard rank_span(Square a, Square b) {
  return a < b ? (bit(b) << 1) - bit(a) : (bit(a) << 1) - bit(b);
}

static CastlingSquares find_castling_squares(Square king, Square rook) {
  const Bitboard king_path = rank_span(king, castled_king(king, rook));
  const Bitboard rook_path = rank_span(rook, castled_rook(king, rook));
  return (CastlingSquares){(king_path | rook_path) & ~(bit(king) | bit(rook)), king_path};
}

int main(int argc, char **argv) {
  static AttackTables tables;
  Random random = {1};
  for (Square square = 0; square < 64; square++) fill_square(&tables, square, &random);
  for (int i = 0; i < 8 * 8; i++) tables.castling[i] = find_castling_squares(i / 8, i % 8);

  // Clang 19 fails on device data whose arrays end in many zeros. A zero here is an unused entry.
  if (!tables.diagonal[(64 << DIAGONAL_BITS) - 1]) tables.diagonal[(64 << DIAGONAL_BITS) - 1] = 1;
  if (!tables.straight[(64 << STRAIGHT_BITS) - 1]) tables.straight[(64 << STRAIGHT_BITS) - 1] = 1;

  FILE *const out = argc == 2 ? fopen(argv[1], "w") : NULL;
  if (!out) return EXIT_FAILURE;
  // Every member is made of 64-bit words, so one flat list initialises them all.
  fputs("#include \"offload/chess/attacks.h\"\n"
        "#pragma GCC diagnostic ignored \"-Wmissing-braces\"\n"
        "BEGIN_DEVICE_DATA\nTABLE_CONST AttackTables attack_tables = {\n",
        out);
  for (size_t at = 0; at < sizeof tables; at += sizeof(uint64_t)) {
    uint64_t word;
    memcpy(&word, (const char *)&tables + at, sizeof word);
    fprintf(out, "%#" PRIx64 ",\n", word);
  }
  fputs("};\nEND_DEVICE_DATA\n", out);
  return ferror(out) | fclose(out) ? EXIT_FAILURE : EXIT_SUCCESS;
}

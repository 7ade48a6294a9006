// What makes two positions of a ply equal, and the hashes that find them.
#pragma once

#include "offload/chess/generate.h"
#include "offload/perft/kernels.h"

typedef struct {
  Board board;
  uint32_t root;
} Key;

INLINE bool same_key(Key a, Key b) { return same_board(a.board, b.board) && a.root == b.root; }

INLINE uint64_t hash_combine(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

INLINE uint64_t hash_pieces(uint64_t hash, Board b, Bitboard pieces) {
  hash = hash_combine(hash, b.diagonal & pieces);
  hash = hash_combine(hash, b.straight & pieces);
  return hash_combine(hash_combine(hash, b.other & pieces), 0);
}

// Of the side to move, which is the one that did not make the last move.
INLINE uint64_t hash_our_side(Key key) { return hash_pieces(key.root, key.board, key.board.ours); }

// Of both sides, given that of ours. It leaves out the en passant square.
INLINE uint64_t hash_both_sides(Key key, uint64_t ours) {
  return hash_pieces(ours, key.board, ~key.board.ours);
}

INLINE uint32_t bucket_of(uint64_t hash, uint32_t buckets) {
  return (uint32_t)((hash >> 32) * buckets >> 32);
}

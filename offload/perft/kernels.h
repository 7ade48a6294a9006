// Perft's kernels. All pointers are to device memory.
#pragma once

#include "offload/chess/list.h"
#include "offload/perft/pattern.h"

// One level of the breadth-first search, or a part of it, as a structure of arrays.
typedef struct {
  Board *boards;
  rk_count *paths; // how many move sequences lead to each; NULL when only positions are counted
  uint32_t *roots; // the game that each descends from; NULL when there is one game
} Level;

// Counters that kernels share with the host.
typedef struct {
  uint32_t edges, positions, overflows;
} Counters;

// The hash table that merges a level's transpositions, and the filters on what enters the level.
typedef struct {
  uint64_t *slots; // zeroed before the first batch; NULL to merge nothing
  uint32_t size;   // more than the level's capacity
  uint64_t *claims;
  uint32_t partition,
      partitions;  // only positions whose hash is `partition` modulo `partitions` are taken,
  Pattern pattern; // and that may reach this
} Table;

// Plays each edge, and stores the boards in `children` from index `first` on.
void play_edges(const Device *device, Level parents, const TreeEdge *edges, uint32_t count,
                Level children, uint32_t first);

// As play_edges, but a position that `children` already has only adds to its path count. Positions
// are equal when their whole boards and their roots are. `counters->positions` is the length of
// `children`.
void merge_edges(const Device *device, Level parents, const TreeEdge *edges, uint32_t count,
                 Level children, Table table, Counters *counters);

// Plays each edge, and adds perft(2) of the result to leaves[edge.parent]. With `by_edge` it stores
// that in leaves[i] for edges[i] instead, and `leaves` need not start at 0. `*taken` is the counter
// by which teams take blocks of edges, and must start at 0.
void count_two_plies(const Device *device, const Board *parents, const TreeEdge *edges,
                     uint32_t count, uint32_t *leaves, bool by_edge, uint32_t *taken);

// Sets leaves[column * count + i] for board i: its moves, or their RK_STAT_COUNT statistics.
void count_one_ply(const Device *device, const Board *boards, uint32_t count, int columns,
                   uint32_t *leaves);

// Adds paths[i] * leaves[column * count + i] to totals[roots[i] * columns + column].
void add_leaves(const Device *device, Level level, uint32_t count, int columns,
                const uint32_t *leaves, rk_count *totals, Counters *counters);

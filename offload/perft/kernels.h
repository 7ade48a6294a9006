// Perft's kernels, apart from those of merge.h. All pointers are to device memory.
#pragma once

#include "offload/chess/list.h"
#include "offload/perft/pattern.h"

// One level of the breadth-first search, or a part of it, as a structure of arrays.
typedef struct {
  Board *boards;
  rk_count *paths; // how many move sequences lead to each; may be NULL
  uint32_t *roots; // the game that each descends from; may be NULL
} Level;

// Counters that kernels share with the host.
typedef struct {
  uint32_t edges, positions, overflows;
} Counters;

// Plays each edge, and stores the result at the same index of `children`.
void play_edges(const Device *device, Level parents, const TreeEdge *edges, uint32_t count,
                Level children);

// Plays each edge, and appends the results that may reach `pattern` to the `*used` of `children`.
void filter_edges(const Device *device, Level parents, const TreeEdge *edges, uint32_t count,
                  Pattern pattern, Level children, uint32_t *used);

// Adds the number of positions that match `pattern` as they stand to `*matches`.
void count_matches(const Device *device, Level level, uint32_t count, Pattern pattern,
                   uint32_t *matches);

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

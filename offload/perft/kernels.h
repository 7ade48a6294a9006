// Perft's kernels. All pointers are to device memory.
#pragma once

#include "offload/chess/list.h"
#include "offload/perft/pattern.h"

// The positions of one ply, or a part of them.
typedef struct {
  Board *boards;
  rk_count *paths; // how many move sequences lead to each; NULL when only positions are counted
  uint32_t *roots; // the game that each descends from; NULL when there is one game
} Level;

// Counters that kernels share with the host.
typedef struct {
  uint32_t links, positions, overflows;
} Counters;

// A hash table of the positions in a level, and room for one batch of links on their way in.
typedef struct {
  uint64_t *slots; // zeroed before the first batch; NULL to merge nothing
  uint32_t size;   // more than the level's capacity
  uint64_t *claims;
  uint32_t share, shares; // only positions whose hash is `share` modulo `shares` are taken,
  Pattern pattern;        // and that may reach this
} Table;

// Plays each link, and stores the results in `children` from index `first` on.
void play_links(const Device *device, Level parents, const Link *links, uint32_t count,
                Level children, uint32_t first);

// As play_links, but a position that `children` already has only gains paths. Positions are equal
// when their whole boards and their roots are. `counters->positions` is the length of `children`.
void merge_links(const Device *device, Level parents, const Link *links, uint32_t count,
                 Level children, Table table, Counters *counters);

// Plays each link and adds the perft(2) of the result to leaves[link.parent]. `*taken`
// starts at 0.
void count_two_plies(const Device *device, const Board *parents, const Link *links, uint32_t count,
                     uint32_t *leaves, uint32_t *taken);

// Sets leaves[column * count + i] for board i: its moves, or their RK_STAT_COUNT statistics.
void count_one_ply(const Device *device, const Board *boards, uint32_t count, int columns,
                   uint32_t *leaves);

// Adds paths[i] * leaves[column * count + i] to totals[roots[i] * columns + column].
void add_leaves(const Device *device, Level level, uint32_t count, int columns,
                const uint32_t *leaves, rk_count *totals, Counters *counters);

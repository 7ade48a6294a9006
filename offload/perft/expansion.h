// Makes one stored ply from the one before, whole or in parts.
#pragma once

#include "offload/perft/chunks.h"

// What is to become of a ply, which decides its share of the memory.
typedef struct {
  int later;        // the plies that will be stored after it
  int later_merges; // the plies that will be merged after it, stored or not
  bool whole;       // it must fit. If it does not, filling it fails with a Shortage
  bool keeps_links; // for carry_back. Only a merged ply can
  size_t sum_bytes; // that each of its positions will need besides
} Outlook;

typedef struct {
  Chunk chunk;
  uint32_t first_child;
} KeptChunk;

typedef struct {
  Outlook outlook;
  bool partial; // the ply may not hold all its parents' moves at once
  bool ended;   // the last part has been made
  Cursor cursor;
  Chunks chunks;

  Buffer links; // the origins and links of the chunks in the present part
  size_t link_bytes;
  KeptChunk *kept;
  size_t kept_count, kept_capacity;
} Expansion;

// Makes room for the children of `parents`, or for a part of them. `children` has `merge` and
// `pattern` set, and the rest zero. Close both after a failure too.
rk_status open_expansion(Walk *walk, const Ply *parents, Outlook outlook, Ply *children,
                         Expansion *expansion);
void close_expansion(Walk *walk, Expansion *expansion);

// Empties `children` and fills it with the next part. If it merges, no position is in two parts.
rk_status fill_ply(Walk *walk, Expansion *expansion, Ply *children);

// Adds the counts of the present part's positions to those of their parents, once for each edge.
void carry_back(Walk *walk, const Expansion *expansion, Sums children, Sums parents);

static inline Sums sums_from(Sums sums, uint32_t first) {
  return (Sums){sums.narrow ? sums.narrow + first : NULL, sums.wide ? sums.wide + first : NULL};
}

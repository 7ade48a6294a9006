// The options of analyse and selfplay.
#pragma once

#include <argp.h>
#include <rookery/play.h>

typedef struct {
  rk_selfplay_options self; // analyse has only its `search`
  int multipv;              // 0 unless given
  bool san, overwrite;
  const char *openings, *out, *training, *event; // NULL unless given
  size_t opening_plies;
} PlayChoices;

extern const struct argp analyse_options, selfplay_options;

// Warns of searches that stopped for lack of memory, if there were any.
void note_full_trees(uint64_t count);

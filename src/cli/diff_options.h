// The options that only diff has.
#pragma once

#include <argp.h>
#include <rookery/diff.h>

// Who may be on one side of a comparison.
typedef enum { PARTY_DEVICE, PARTY_HOST, PARTY_REF, PARTY_ENGINE, PARTY_RECORD } Party;

typedef struct {
  Party first, second;
} Pair;

enum { DEFAULT_POSITIONS = 1000, DEFAULT_TIMEOUT = 120 };

typedef struct {
  uint64_t seed;
  size_t positions; // 0 unless given
  double seconds, timeout;
  unsigned kinds;
  bool list, paired, script;
  Pair pair;
  const char *kind_names, *only, *engine, *record, *against, *junit; // NULL unless given
  int job; // in a child process, the descriptor of its Job; otherwise 0
} DiffChoices;

extern const struct argp diff_options;

// The state of a long perft run. run.c opens and closes it, and distribute.c updates it.
#pragma once

#include <pthread.h>

#include "src/perft/checkpoint.h"

typedef struct {
  UnitRecord record;
  bool taken;           // a worker has it
  bool sampled;         // it is to be verified
  rk_count nodes;       // its main_count
  uint32_t fingerprint; // of all its counts
} Entry;

struct rk_run {
  CountSpec spec;
  rk_perft_options perft;
  bool alone, verifies; // it has one worker; some units are sampled

  pthread_mutex_t lock;   // over all the rest
  Checkpoint *checkpoint; // may be NULL
  Entry *entries;
  rk_run_facts facts;
  size_t first_fresh; // no earlier unit waits for its first count
  UnitCounts total;

  size_t tasks, tasks_left; // counts and recounts: those to do at the opening, and now
  double in_flight;         // the finished shares of this process's tasks, summed
  rk_status status;         // the first failure
  rk_message message;
  bool cancelled;
};

static inline bool is_counted(const Entry *entry) { return entry->record.counted_by.text[0]; }
static inline bool is_verified(const Entry *entry) { return entry->record.verified_by.text[0]; }

uint32_t fingerprint(const UnitCounts *result);

// Adds a unit's first count to the total.
rk_status add_to_total(rk_run *run, Entry *entry, const UnitCounts *result, rk_message *message);

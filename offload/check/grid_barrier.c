// The barrier between teams, with one team, with a few, and with more than a GPU can hold at once;
// and a pair of teams, which uses it.
#include "offload/platform/simt/team_pair.h"

#include "offload/check/checks.h"
#include "src/core/array.h"

enum { PHASES = 12, PHASE_ITEMS = 7, WORDS = PHASE_ITEMS * BLOCK_ITEMS };

// Each phase reads one half of `words` and writes the other.
typedef struct {
  GridBarrier barrier;
  uint32_t words[2][WORDS];
  uint32_t in_time; // the first team of a pair saw the second join before it asked
} Phases;

// A word depends on words of every item of the phase before.
INLINE uint32_t next_word(const uint32_t *before, int index) {
  return before[index] * 3 + before[(index * 257 + 1) % WORDS];
}

INLINE void run_phases(Phases *phases, uint32_t *shared) {
  for (uint32_t item; (item = take_work_item(&phases->barrier, shared)) < PHASES * PHASE_ITEMS;) {
    const uint32_t phase = item / PHASE_ITEMS;
    const int first = (int)(item % PHASE_ITEMS) * BLOCK_ITEMS;
    grid_wait((GridWait){&phases->barrier, phase * PHASE_ITEMS});
    for (int i = first + team_thread(); i < first + BLOCK_ITEMS; i += TEAM_THREADS)
      phases->words[(phase + 1) % 2][i] = next_word(phases->words[phase % 2], i);
    grid_arrive(&phases->barrier);
  }
}

static void launch_phases(Check *check, void *memory, const void *context) {
  const Device *const on = check->on;
  Phases *const phases = memory;
  const int teams = *(const int *)context;
#pragma omp target teams distribute LAUNCH(on, teams, 4) is_device_ptr(phases)
  for (int team = 0; team < teams; team++) {
    TEAM_VARIABLE(uint32_t, shared)
#pragma omp parallel num_threads(WHOLE_TEAM)
    run_phases(phases, &shared);
  }
}

// Gives the second team some milliseconds to start. On a busy device it may still be late.
INLINE bool second_team_joins(const GridBarrier *barrier) {
  enum { POLLS = TARGET_GPU || GCC_OFFLOADS ? 1 << 14 : 1 << 26 };
  for (int i = 0; i < POLLS; i++)
    if (load_acquire(&barrier->taken) == 2) return true;
  return false;
}

// A pair divides the words of each phase, and a team with no partner takes them all.
INLINE void run_phases_in_pair(Phases *phases, int teams, uint32_t *shared) {
  const PairRole role = join_pair(&phases->barrier, shared);
  if (role == LATE_TEAM) return;
  if (teams == 2 && role == FIRST_TEAM && team_thread() == 0)
    phases->in_time = second_team_joins(&phases->barrier);
  team_barrier();
  const bool paired = is_paired(&phases->barrier, role, shared);
  const int count = paired ? WORDS / 2 : WORDS, first = (int)role * count;
  for (int phase = 0; phase < PHASES; phase++) {
    for (int i = first + team_thread(); i < first + count; i += TEAM_THREADS)
      phases->words[(phase + 1) % 2][i] = next_word(phases->words[phase % 2], i);
    if (paired)
      pair_barrier(&phases->barrier, phase);
    else
      team_barrier();
  }
}

static void launch_pair(Check *check, void *memory, const void *context) {
  const Device *const on = check->on;
  Phases *const phases = memory;
  const int teams = *(const int *)context;
#pragma omp target teams distribute LAUNCH(on, teams, 4) is_device_ptr(phases)
  for (int block = 0; block < 2; block++) {
    TEAM_VARIABLE(uint32_t, shared)
#pragma omp parallel num_threads(WHOLE_TEAM)
    run_phases_in_pair(phases, teams, &shared);
  }
}

// Runs the phases on random words with so many teams, and returns what they leave.
static Phases compare_phases(Check *check, void (*launch)(Check *, void *, const void *),
                             int teams) {
  Phases found = {0}, wanted;
  for (int i = 0; i < WORDS; i++) found.words[0][i] = random_below(&check->random, 1 << 30);
  wanted = found;
  for (int phase = 0; phase < PHASES; phase++)
    for (int i = 0; i < WORDS; i++)
      wanted.words[(phase + 1) % 2][i] = next_word(wanted.words[phase % 2], i);
  if (round_trip(check, &found, sizeof found, launch, &teams))
    for (int i = 0; i < WORDS; i++)
      expect(check, "word passed between teams", i, found.words[PHASES % 2][i],
             wanted.words[PHASES % 2][i]);
  return found;
}

void check_grid_barrier(Check *check) {
  static const int TEAMS[] = {1, 3, 4096};
  for (size_t t = 0; t < LENGTH(TEAMS); t++) {
    const GridBarrier barrier = compare_phases(check, launch_phases, TEAMS[t]).barrier;
    if (!check->failed) expect(check, "arrivals", 0, barrier.arrived, PHASES * PHASE_ITEMS);
  }
}

// One team runs both blocks, so the second is late. Two teams must be a pair if the second was in
// time.
void check_team_pair(Check *check) {
  for (int teams = 1; teams <= 2; teams++) {
    const Phases found = compare_phases(check, launch_pair, teams);
    const bool paired = found.in_time || (teams == 2 && found.barrier.arrived > 0);
    if (!check->failed)
      expect(check, "arrivals", 0, found.barrier.arrived, paired ? 2 * PHASES : 0);
  }
}

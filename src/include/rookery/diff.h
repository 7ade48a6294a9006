// Differential tests: the same questions put to two backends, to another program, or to the answers
// that another build recorded.
//
// A case runs in the caller's process. `rookery diff` gives each a process of its own, so that a
// crash or a hang is a finding.
#ifndef ROOKERY_DIFF_H
#define ROOKERY_DIFF_H

#include <stdio.h>

#include <rookery/rookery.h>
#include <rookery/suite.h>

#ifdef __cplusplus
extern "C" {
#endif

// ---- Cases ----

typedef struct {
  const char *name;
  rk_message about;
  bool primitive;     // compares the first backend with plain loops, or a network with itself
  bool network;       // its seed also makes a network
  bool takes_net;     // the options' network stands in for that one
  bool for_engines;   // needs only moves and counts
  bool own_positions; // is far too slow on any but the random positions that it chooses
} rk_case;

// Cases are numbered from 0. Their names last from one release to the next, but not their numbers.
size_t rk_case_count(void);

// All zeros for a number that is too large.
rk_case rk_case_describe(size_t test);

// Whether the reference takes about a minute over it. The command runs such a case only by name.
bool rk_case_is_slow(size_t test);

// ---- Running one ----

// The kinds of random position.
#define RK_POSITION_KINDS "played|chess960|placed|pins|en-passant|castling|promotion|endings"

// A game as a line of input: its first position, and its moves.
typedef struct {
  char text[RK_FEN_SIZE + sizeof " moves" + RK_MAX_GAME_PLIES * RK_MOVE_TEXT_SIZE];
} rk_game_line;

// Castling is spelt for Chess960 or not, as far as the position allows. Returns the text.
const char *rk_game_write(const rk_game *game, bool chess960, rk_game_line *line);

// Is told who is about to work: "device", "host", "ref", "engine", "script", or NULL for the test
// itself. Several threads may call it at once.
typedef void (*rk_step)(const char *who, void *context);

typedef struct {
  uint64_t seed;
  size_t positions; // of which each case takes its share
  double seconds;   // if not 0, rounds go on for so long instead

  // Bit i takes kind i of RK_POSITION_KINDS. 0 takes all, but for an engine only what games reach.
  unsigned kinds;

  bool chess960;     // how findings spell castling
  bool once;         // no repeats, and no other team counts
  int threads;       // that may share out the rounds of `moves`; 0 for all cores
  const rk_net *net; // for the cases that take one

  // The rest may be NULL, as may the network.
  FILE *games;    // lines from rk_game_write, read from the start, in place of random positions
  FILE *record;   // takes the first backend's answers, after rk_recording_begin
  FILE *recorded; // from rk_recording_load: the positions, and the answers to compare `a` with
  rk_step on_step;
  rk_progress progress; // is called before each round. It is told 0 throughout recorded answers
  void *context;
} rk_diff_options;

typedef enum {
  RK_FOUND_NOTHING,
  RK_FOUND_DIFFERENCE,
  RK_FOUND_RACE,    // the first backend disagrees with itself
  RK_FOUND_OVERRUN, // a guard zone was written
  RK_FOUND_CRASH,
  RK_FOUND_HANG,
} rk_finding;

enum { RK_FEATURE_COUNT = 12 };

// Names a rare thing that a position may have, such as "double_check".
const char *rk_feature_name(int feature);

typedef enum { RK_REPLAY_SEED, RK_REPLAY_POSITION, RK_REPLAY_SMALLEST } rk_replay;

// It has no pointers, so that processes can share one, and is up to date at every step. It takes
// 240 KB.
typedef struct {
  rk_finding finding;
  size_t compared, different; // positions, or a primitive's numbers
  double worst;               // the largest gap in a probability or a value
  double used;                // the largest share of its tolerance that any gap takes
  size_t features[RK_FEATURE_COUNT];
  rk_message detail, diagnosis;
  rk_game_line position; // the first that differs, or empty
  rk_game_line smallest; // what the diagnosis is about, or empty

  // How to see it again: the case with this seed, on so many positions or on one of the above.
  uint64_t seed;
  size_t positions;
  rk_replay replay;
} rk_case_result;

// Compares `a` with `b`, in rounds, until the case is done or finds something. A finding is not a
// failure. With recorded answers `b` is the reference, which tells which of the two is wrong.
rk_status rk_diff_run(size_t test, rk_backend *a, rk_backend *b, const rk_diff_options *options,
                      rk_case_result *result, rk_message *message);

// ---- Other programs ----

// A program whose move generator is tested. It serves one thread at a time.
typedef struct rk_engine rk_engine;

typedef struct {
  const char *command; // a program's path, or a line for the shell. It must outlive the engine
  bool script;         // it is run for each count, as perftree does; otherwise it speaks UCI
  bool chess960;       // a UCI engine is told of Chess960 for all positions, not just where needed
  double timeout;      // in seconds, for one answer; 0 for none
  rk_step on_step;     // may be NULL
  void *context;
} rk_engine_options;

// The caller must ignore SIGPIPE. A program that does not start, or does not speak its protocol, is
// RK_BAD_INPUT.
rk_status rk_engine_open(const rk_engine_options *options, rk_engine **engine, rk_message *message);

// rk_engine_open tries "go perft" and then "perft" on a UCI engine. This takes the command that the
// depth follows, such as "divide", of up to 63 bytes; or NULL to try those.
rk_status rk_engine_open_with(const rk_engine_options *options, const char *perft_command,
                              rk_engine **engine, rk_message *message);

const char *rk_engine_perft_command(const rk_engine *engine);

// The name that it gives itself, or else its command.
const char *rk_engine_description(const rk_engine *engine);

// As rk_diff_run, for a case that is `for_engines`. If the engine gives only totals, its moves are
// compared by their number.
rk_status rk_diff_engine(size_t test, rk_engine *a, rk_backend *b, const rk_diff_options *options,
                         rk_case_result *result, rk_message *message);

// Likewise for the counts at any depth from 1, of all the options' positions.
rk_status rk_diff_engine_depth(int depth, rk_engine *a, rk_backend *b,
                               const rk_diff_options *options, rk_case_result *result,
                               rk_message *message);

typedef struct {
  size_t size;      // of this structure, set by the caller
  const char *path; // as for rk_suite_check
  int max_depth;    // deeper counts are skipped; 0 for none
  rk_suite_options options;

  // These two are filled.
  rk_suite_totals totals;
  int reported_depth; // of the result's position
} rk_engine_suite;

// Checks the engine against the counts of a file, in its order, up to any crash or hang. The result
// is that, or else the wrong count of least depth, which `b` serves to reduce.
rk_status rk_diff_engine_suite(rk_engine_suite *suite, rk_engine *a, rk_backend *b,
                               const rk_diff_options *options, rk_case_result *result,
                               rk_message *message);

void rk_engine_close(rk_engine *engine);

// ---- Recorded answers ----

// A recording is the first of these, a run of each of some cases with the file as its `record`, and
// the second. `backend` and `hardware` name and describe the one that answers.
rk_status rk_recording_begin(FILE *file, const char *backend, const char *hardware,
                             rk_message *message);
rk_status rk_recording_end(FILE *file, rk_message *message);

// What made a recording.
typedef struct {
  rk_message backend, hardware, compiler, flags, targets;
} rk_origin;

// Checks a whole recording, which may be compressed, and makes the empty temporary file `recorded`
// ready for runs. They may be in other processes, one at a time.
rk_status rk_recording_load(const char *path, FILE *recorded, rk_origin *origin,
                            rk_message *message);

bool rk_recording_has(FILE *recorded, size_t test);

#ifdef __cplusplus
}
#endif

#endif

// Long and distributed perft runs. A run divides one count into work units, distributes them to any
// number of backends, and can keep each finished unit in a checkpoint file. docs/long-runs.md has
// the method.
//
// Any threads may call a run's functions at once, except rk_run_close.
#ifndef ROOKERY_RUNS_H
#define ROOKERY_RUNS_H

#include <rookery/rookery.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { RK_MAX_UNITS = 65536 };

typedef struct {
  // `memory` is each backend's. `progress` is told the share of what was left when the run was
  // opened, and must not call the run's functions. Cancelling drops only the units in flight.
  rk_perft_options perft;
  bool divide, stats;

  const char *checkpoint; // a file to resume, or else to create; NULL for none
  double verify;          // the share of the units, from 0 to 1, to count again by another route
  size_t workers;         // the backends that will count, on all machines; 0 means 1

  // At most this many, or 0 to choose. A checkpoint keeps those that it has. The choice is a single
  // unit if there is one worker, no checkpoint and nothing to verify.
  size_t units;
} rk_run_options;

typedef struct rk_run rk_run;

// Opens a count from the game's last position. `backend` only helps to choose the units. A file
// that is of another count, damaged or in use is RK_BAD_INPUT, and is left as it was.
rk_status rk_run_open(rk_backend *backend, const rk_game *game, const rk_run_options *options,
                      rk_run **run, rk_message *message);

// Counts on each backend, with a thread for each, until no unit is left to take. After a failure no
// unit is begun, those in flight are kept, and the run can only be closed. A unit whose two counts
// differ is RK_DISAGREE, and the checkpoint forgets it.
rk_status rk_run_count(rk_run *run, rk_backend *const *backends, size_t count, rk_message *message);

typedef struct {
  size_t units, counted, verified; // the last two include earlier runs on the same file
} rk_run_facts;

rk_run_facts rk_run_describe(rk_run *run);

typedef struct {
  rk_count totals[RK_STAT_COUNT]; // without `stats`, only RK_STAT_NODES
  size_t move_count;              // 0 without `divide`
  rk_move moves[RK_MAX_MOVES];
  rk_count nodes[RK_MAX_MOVES]; // after each first move
} rk_run_result;

// Gives the run's failure if it has had one, and fails if any unit is still to do.
rk_status rk_run_finish(rk_run *run, rk_run_result *result, rk_message *message);

void rk_run_close(rk_run *run);

// ---- Distinct positions ----

// As rk_run_open, for the counts of rk_unique. `divide` and `stats` must not be set. The run's
// other functions are the same, except for its result.
rk_status rk_run_open_unique(rk_backend *backend, const rk_game *game,
                             const rk_run_options *options, rk_run **run, rk_message *message);

// As rk_run_finish, for a run from rk_run_open_unique: depth + 1 numbers. Each of the two refuses
// the other's runs.
rk_status rk_run_finish_unique(rk_run *run, uint64_t *positions, rk_message *message);

// ---- Distributing units to other machines, as rookery-mpi does ----

// Carries a unit to one worker, and its counts back. It is plain bytes, which may be copied over a
// task in another process of the same build.
typedef struct rk_task rk_task;

// An empty task for the worker that has `backend`, or with NULL, one to copy others over.
rk_status rk_task_new(const rk_backend *backend, rk_task **task, rk_message *message);
void rk_task_free(rk_task *task);

// The bytes of any task.
size_t rk_task_size(void);

// Puts the next unit in a worker's task. False if none is left to take, or the run has failed.
bool rk_run_take(rk_run *run, rk_task *task);

// Counts the task's unit. Of the options, the depth is not used.
rk_status rk_task_count(rk_task *task, rk_backend *backend, const rk_perft_options *options,
                        rk_message *message);

// Accepts a counted task, and passes over any other. Its worker should then take again. In these
// two, a failure also stays in the run.
rk_status rk_run_give(rk_run *run, const rk_task *task, rk_message *message);

// Commits all that was given to the checkpoint, and reports progress.
rk_status rk_run_save(rk_run *run, rk_message *message);

#ifdef __cplusplus
}
#endif

#endif

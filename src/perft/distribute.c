// Distributes a run's work units to its workers, and collects their counts.
#include <string.h>

#include "src/core/backend.h"
#include "src/core/count.h"
#include "src/core/message.h"
#include "src/core/threads.h"
#include "src/perft/run.h"

// Keeps the first failure. The caller has the lock.
static rk_status note_status(rk_run *run, rk_status status, const rk_message *message) {
  if (run->status == RK_OK && status != RK_OK) run->status = status, run->message = *message;
  return status;
}

static Entry *find_fresh(rk_run *run) {
  for (; run->first_fresh < run->facts.units; run->first_fresh++) {
    Entry *const entry = &run->entries[run->first_fresh];
    if (!entry->taken && !is_counted(entry)) return entry;
  }
  return NULL;
}

// A unit that waits for its recount, and that `other_than` did not count.
static Entry *find_recount(rk_run *run, const char *other_than) {
  for (Entry *entry = run->entries; entry < run->entries + run->facts.units; entry++)
    if (entry->sampled && !entry->taken && is_counted(entry) && !is_verified(entry) &&
        strcmp(entry->record.counted_by.text, other_than) != 0)
      return entry;
  return NULL;
}

// Recounts come first, so that a fault shows early. A worker takes its own only as a last resort.
bool rk_run_take(rk_run *run, rk_task *task) {
  pthread_mutex_lock(&run->lock);
  Entry *entry = run->verifies ? find_recount(run, run->alone ? "" : task->worker.text) : NULL;
  if (!entry) entry = find_fresh(run);
  if (!entry) entry = find_recount(run, "");
  const bool found = entry && run->status == RK_OK;
  *task = (rk_task){task->worker};
  if (found) {
    entry->taken = true;
    *task = (rk_task){task->worker, run->spec, entry - run->entries, entry->record.unit,
                      .recount = is_counted(entry)};
  }
  pthread_mutex_unlock(&run->lock);
  return found;
}

static rk_status compare_recount(rk_run *run, Entry *entry, const rk_task *task,
                                 rk_message *message) {
  const rk_count nodes = main_count(&run->spec, &task->result);
  const bool same_nodes = wide_of(nodes) == wide_of(entry->nodes);
  if (same_nodes && fingerprint(&task->result) == entry->fingerprint) {
    entry->record.verified_by = task->worker;
    run->facts.verified++;
    return RK_OK;
  }
  char first[RK_COUNT_TEXT_SIZE], second[RK_COUNT_TEXT_SIZE];
  rk_count_text(entry->nodes, first);
  rk_count_text(nodes, second);
  const char *const others = run->spec.unique ? ", but with other counts of earlier plies"
                                              : ", but with other statistics or first moves";
  set_message(message, "unit %zu fails its recount: %s counted %s %s, and %s counts %s%s",
              task->number, entry->record.counted_by.text, first,
              run->spec.unique ? "positions" : "nodes", task->worker.text, second,
              same_nodes ? others : "");
  entry->record = (UnitRecord){entry->record.unit};
  run->facts.counted--;
  return RK_DISAGREE;
}

static rk_status accept_task(rk_run *run, const rk_task *task, rk_message *message) {
  Entry *const entry = task->number < run->facts.units ? &run->entries[task->number] : NULL;
  if (!entry || !entry->taken || task->recount != is_counted(entry) || !task->worker.text[0] ||
      task->result.length != run->total.length)
    return failure(message, RK_BAD_INPUT, "the run is not waiting for this task");
  entry->taken = false;
  run->tasks_left--;
  if (!task->recount) {
    entry->record.counted_by = task->worker;
    entry->record.seconds = task->seconds;
  }
  const rk_status status = task->recount ? compare_recount(run, entry, task, message)
                                         : add_to_total(run, entry, &task->result, message);
  note_status(run, status, message);
  const rk_status written = run->checkpoint ? write_unit(run->checkpoint, task->number,
                                                         &entry->record, &task->result, message)
                                            : RK_OK;
  return written != RK_OK ? written : status;
}

rk_status rk_run_give(rk_run *run, const rk_task *task, rk_message *message) {
  if (!task->counted) return RK_OK;
  pthread_mutex_lock(&run->lock);
  const rk_status status = note_status(run, accept_task(run, task, message), message);
  pthread_mutex_unlock(&run->lock);
  return status;
}

// Once the run is cancelled, the callback is not asked again. The caller has the lock.
static rk_status report(rk_run *run, rk_message *message) {
  if (run->cancelled) return cancelled(message);
  const double done = (double)(run->tasks - run->tasks_left) + run->in_flight;
  const rk_status status =
      report_progress(&run->perft, run->tasks ? done / (double)run->tasks : 1, message);
  run->cancelled = status != RK_OK;
  return note_status(run, status, message);
}

rk_status rk_run_save(rk_run *run, rk_message *message) {
  pthread_mutex_lock(&run->lock);
  rk_status status = run->checkpoint ? commit_checkpoint(run->checkpoint, message) : RK_OK;
  if (note_status(run, status, message) == RK_OK) status = report(run, message);
  pthread_mutex_unlock(&run->lock);
  return status;
}

// ---- Workers in this process ----

typedef struct {
  rk_run *run;
  double done; // of its task, as `in_flight` has it
} Worker;

// A report is skipped if the run is busy, so that no device waits for another's commit.
static bool pass_progress(double done, void *context) {
  Worker *const worker = context;
  rk_run *const run = worker->run;
  if (pthread_mutex_trylock(&run->lock) != 0) return true;
  run->in_flight += done - worker->done;
  worker->done = done;
  rk_message message;
  const bool going = report(run, &message) == RK_OK;
  pthread_mutex_unlock(&run->lock);
  return going;
}

typedef struct {
  rk_run *run;
  rk_backend *const *backends;
} LocalWorkers;

// Failures are left in the run.
static void work(void *context, size_t index) {
  const LocalWorkers *const workers = context;
  rk_run *const run = workers->run;
  rk_task task = {name_worker(workers->backends[index])};
  while (rk_run_take(run, &task)) {
    Worker worker = {run};
    rk_perft_options options = run->perft;
    options.progress = pass_progress;
    options.context = &worker;
    rk_message message;
    const rk_status status = rk_task_count(&task, workers->backends[index], &options, &message);

    pthread_mutex_lock(&run->lock);
    run->in_flight -= worker.done;
    note_status(run, status, &message);
    pthread_mutex_unlock(&run->lock);
    rk_run_give(run, &task, &message);
    rk_run_save(run, &message);
  }
}

rk_status rk_run_count(rk_run *run, rk_backend *const *backends, size_t count,
                       rk_message *message) {
  if (count == 0) return failure(message, RK_BAD_INPUT, "a run needs a backend");
  if (!run_side_by_side(count, work, &(LocalWorkers){run, backends}))
    return failure(message, RK_FAILURE, "out of memory or threads");
  pthread_mutex_lock(&run->lock);
  const rk_status status = run->status;
  *message = run->message;
  pthread_mutex_unlock(&run->lock);
  return status;
}

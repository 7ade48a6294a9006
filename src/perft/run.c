#include "src/perft/run.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "src/core/count.h"
#include "src/core/message.h"
#include "src/core/options.h"
#include "src/perft/split.h"

uint32_t fingerprint(const UnitCounts *result) {
  return crc32_z(0, (const Bytef *)result->counts, result->length * sizeof *result->counts);
}

rk_status add_to_total(rk_run *run, Entry *entry, const UnitCounts *result, rk_message *message) {
  entry->nodes = main_count(&run->spec, result);
  entry->fingerprint = fingerprint(result);
  run->facts.counted++;
  return add_counts(run->total.counts, result->counts, result->length, message);
}

static rk_status read_entries(rk_run *run, rk_message *message) {
  run->entries = calloc(run->facts.units, sizeof *run->entries);
  rk_status status = run->entries ? RK_OK : out_of_memory(message);
  UnitCounts result = {run->total.length};
  for (size_t i = 0; status == RK_OK && i < run->facts.units; i++) {
    Entry *const entry = &run->entries[i];
    status = read_unit(run->checkpoint, i, &entry->record, &result, message);
    if (status == RK_OK && is_counted(entry)) status = add_to_total(run, entry, &result, message);
    run->facts.verified += is_verified(entry);
  }
  return status;
}

static rk_status make_entries(rk_run *run, rk_backend *backend, const rk_game *game,
                              const rk_run_options *options, rk_message *message) {
  const int ply = ply_of_units(&run->spec), below = run->spec.depth - ply;
  const bool needs_units = run->checkpoint || run->verifies || !run->alone;
  size_t count = ply >= 2 && options->units ? options->units : 1;
  rk_status status =
      ply >= 2 && !options->units && needs_units
          ? choose_unit_count(backend, game, ply, below, options->workers, &count, message)
          : RK_OK;
  if (status != RK_OK) return status;
  run->entries = calloc(count, sizeof *run->entries);
  Unit *const units = calloc(count, sizeof *units);
  status = run->entries && units ? split_into_units(&game->last, ply, below, units, &count, message)
                                 : out_of_memory(message);
  for (size_t i = 0; status == RK_OK && i < count; i++) run->entries[i].record.unit = units[i];
  free(units);
  run->facts.units = count;
  if (status != RK_OK || !run->checkpoint) return status;

  status = start_checkpoint(run->checkpoint, count, message);
  for (size_t i = 0; status == RK_OK && i < count; i++)
    status = write_unit(run->checkpoint, i, &run->entries[i].record, NULL, message);
  return status == RK_OK ? commit_checkpoint(run->checkpoint, message) : status;
}

// The sample is evenly spaced, as the units are in random order, and has at least the first.
static void list_tasks(rk_run *run, double verify) {
  for (size_t i = 0; i < run->facts.units; i++) {
    Entry *const entry = &run->entries[i];
    entry->record.unit.below = run->spec.depth - ply_of_units(&run->spec);
    entry->sampled = ceil((double)(i + 1) * verify) > ceil((double)i * verify);
    run->tasks += !is_counted(entry) + (entry->sampled && !is_verified(entry));
  }
  run->tasks_left = run->tasks;
}

static rk_status check_options(rk_backend *backend, const rk_run_options *options,
                               rk_message *message) {
  if (!(options->verify >= 0 && options->verify <= 1))
    return failure(message, RK_BAD_INPUT, "the share to verify is from 0 to 1");
  if (options->units > RK_MAX_UNITS)
    return failure(message, RK_BAD_INPUT, "the limit is %d units", RK_MAX_UNITS);
  if (options->checkpoint && !options->checkpoint[0])
    return failure(message, RK_BAD_INPUT, "the checkpoint's name is empty");
  return rk_perft(backend, NULL, 0, &options->perft, NULL, message); // for the depth
}

static rk_status open_run(rk_backend *backend, const rk_game *game, const rk_run_options *options,
                          bool unique, rk_run **opened, rk_message *message) {
  options = OR_DEFAULTS(options, rk_run_options);
  *opened = NULL;
  if (unique && (options->divide || options->stats))
    return failure(message, RK_BAD_INPUT, "distinct positions have no `divide` or `stats`");
  rk_status status = check_options(backend, options, message);
  if (status != RK_OK) return status;
  rk_run *const run = malloc(sizeof *run);
  if (!run) return out_of_memory(message);
  *run = (rk_run){{game->last, options->perft.depth, options->divide, options->stats, unique},
                  options->perft,
                  .alone = options->workers <= 1,
                  .verifies = options->verify > 0,
                  .lock = PTHREAD_MUTEX_INITIALIZER};
  clear_counts(&run->spec, &run->total);

  if (options->checkpoint)
    status = open_checkpoint(options->checkpoint, &run->spec, &run->checkpoint, &run->facts.units,
                             message);
  if (status == RK_OK)
    status = run->facts.units ? read_entries(run, message)
                              : make_entries(run, backend, game, options, message);
  if (status == RK_OK) list_tasks(run, options->verify);
  if (status == RK_OK && run->checkpoint && run->tasks > 0)
    status = check_writable(run->checkpoint, message);
  if (status != RK_OK) {
    rk_run_close(run);
    return status;
  }
  *opened = run;
  return RK_OK;
}

rk_status rk_run_open(rk_backend *backend, const rk_game *game, const rk_run_options *options,
                      rk_run **run, rk_message *message) {
  return open_run(backend, game, options, false, run, message);
}

rk_status rk_run_open_unique(rk_backend *backend, const rk_game *game,
                             const rk_run_options *options, rk_run **run, rk_message *message) {
  return open_run(backend, game, options, true, run, message);
}

rk_run_facts rk_run_describe(rk_run *run) {
  pthread_mutex_lock(&run->lock);
  const rk_run_facts facts = run->facts;
  pthread_mutex_unlock(&run->lock);
  return facts;
}

// Once this has succeeded, the total no longer changes.
static rk_status check_finished(rk_run *run, bool unique, rk_message *message) {
  if (run->spec.unique != unique)
    return failure(message, RK_BAD_INPUT, "this run's result comes from rk_run_finish%s",
                   unique ? "" : "_unique");
  pthread_mutex_lock(&run->lock);
  rk_status status = run->status;
  if (status != RK_OK)
    *message = run->message;
  else if (run->tasks_left > 0)
    status = failure(message, RK_FAILURE, "the run has %zu counts still to do", run->tasks_left);
  pthread_mutex_unlock(&run->lock);
  return status;
}

rk_status rk_run_finish(rk_run *run, rk_run_result *result, rk_message *message) {
  *result = (rk_run_result){0};
  const rk_status status = check_finished(run, false, message);
  if (status != RK_OK) return status;
  const int columns = columns_of(&run->spec);
  result->move_count = divided_moves(&run->spec, result->moves);
  memcpy(result->totals, run->total.counts, columns * sizeof(rk_count));
  memcpy(result->nodes, run->total.counts + columns, result->move_count * sizeof(rk_count));
  return RK_OK;
}

rk_status rk_run_finish_unique(rk_run *run, uint64_t *positions, rk_message *message) {
  const rk_status status = check_finished(run, true, message);
  for (int ply = 0; status == RK_OK && ply <= run->spec.depth; ply++)
    positions[ply] = run->total.counts[ply].low;
  return status;
}

void rk_run_close(rk_run *run) {
  if (!run) return;
  close_checkpoint(run->checkpoint);
  free(run->entries);
  free(run);
}

#include "src/endgames/run.h"

#include <omp.h>
#include <stdlib.h>
#include <sys/statvfs.h>

#include "src/chess/fen.h"
#include "src/core/backend.h"
#include "src/core/limits.h"
#include "src/core/sized.h"
#include "src/endgames/probe.h"
#include "src/endgames/working_set.h"

enum { DEFAULT_PIECES = 4 };

typedef struct {
  WorkingSet work;
  rk_endgames_options options;
  MaterialList chosen;
  double entries, done, current; // of the queue: all, those finished, and those of the next table

  // Of verifying: the tables that failed, the worst status, and the first cause of that.
  int failures;
  rk_status worst;
  rk_message cause;
} Run;

// ---- Choosing tables ----

static void choose(bool chosen[MATERIAL_SLOTS], Material material, bool with_dependencies) {
  if (chosen[material_slot(material)]) return;
  chosen[material_slot(material)] = true;
  Material dependencies[MAX_DEPENDENCIES];
  for (int i = with_dependencies ? list_dependencies(material, dependencies) : 0; i-- > 0;)
    choose(chosen, dependencies[i], true);
}

static rk_status choose_named(const char *names, bool with_dependencies,
                              bool chosen[MATERIAL_SLOTS], rk_message *message) {
  static const char separators[] = ", \t\r\n";
  names += strspn(names, separators);
  do {
    const size_t length = strcspn(names, separators);
    Material material;
    const rk_status status = parse_material(names, length, &material, message);
    if (status != RK_OK) return status;
    choose(chosen, material, with_dependencies);
    names += length + strspn(names + length, separators);
  } while (*names);
  return RK_OK;
}

// Each table comes after those that it depends on.
static rk_status choose_tables(Run *run, rk_message *message) {
  const rk_endgames_options *const options = &run->options;
  bool named[MATERIAL_SLOTS] = {false};
  const rk_status status =
      options->only ? choose_named(options->only, !run->work.verifies, named, message) : RK_OK;
  Material materials[ENDGAME_TABLES];
  list_materials(materials);
  for (int i = 0; i < ENDGAME_TABLES; i++) {
    const int pieces = material_pieces(materials[i]);
    if (options->only        ? named[material_slot(materials[i])]
        : options->pieces    ? pieces <= options->pieces
        : run->work.verifies ? has_table(run->work.source, materials[i])
                             : pieces <= DEFAULT_PIECES)
      run->chosen.items[run->chosen.count++] = materials[i];
  }
  return status;
}

static rk_status read_options(const rk_endgames_options *given, rk_endgames_options *options,
                              rk_message *message) {
  if (given && given->size < sizeof given->size)
    return failure(message, RK_BAD_INPUT, "the `size` of the rk_endgames_options is not set");
  read_sized(options, sizeof *options, given);
  if (options->pieces != 0 && (options->pieces < 3 || options->pieces > RK_ENDGAME_MAX_PIECES))
    return failure(message, RK_BAD_INPUT, "tables have 3 to %d pieces, not %d",
                   RK_ENDGAME_MAX_PIECES, options->pieces);
  if (options->pieces != 0 && options->only)
    return failure(message, RK_BAD_INPUT, "give `pieces` or `only`, not both");
  if (options->threads < 0 || options->threads > RK_MAX_THREADS)
    return failure(message, RK_BAD_INPUT, "the limit is %d threads", RK_MAX_THREADS);
  return RK_OK;
}

static void close_run(Run *run) {
  if (!run) return;
  drop_unneeded(&run->work, run->work.queue.count);
  rk_endgames_close(run->work.source);
  free(run);
}

// Close it after a failure too.
static rk_status open_run(rk_backend *backend, const rk_endgames_options *given, Run **run,
                          rk_message *message) {
  *run = NULL;
  rk_endgames_options options;
  const rk_status status = read_options(given, &options, message);
  if (status != RK_OK) return status;
  const EndgameOperations *const operations = backend->operations->endgames;
  if (!operations) return failure(message, RK_BAD_INPUT, "%s has no endgame tables", backend->name);
  Run *const self = *run = calloc(1, sizeof *self);
  if (!self) return out_of_memory(message);
  self->options = options;
  self->work.backend = backend;
  self->work.threads =
      self->options.threads ? self->options.threads : operations->host_threads(backend);
  return RK_OK;
}

// ---- The plan ----

// A little more than the average of the tables of 4 and 5 pieces. The largest take twice as much.
static uint64_t estimate_file(Material material) { return table_bytes(material) / 6; }

static void report_table(const Run *run, Material material, TableFacts facts,
                         rk_endgame_table table) {
  const MaterialName name = material_name(material);
  table.size = sizeof table;
  table.name = name.text;
  table.detail = table.detail ? table.detail : "";
  table.entries = table_entries(material);
  table.file_bytes = facts.file_bytes;
  memcpy(table.longest_mate, facts.longest_mate, sizeof table.longest_mate);
  if (run->options.on_table) run->options.on_table(&table, run->options.context);
}

static bool is_kept(const Run *run, Material material) {
  return !run->work.verifies && has_table(run->work.source, material);
}

static rk_status make_plan(Run *run, rk_message *message) {
  WorkingSet *const work = &run->work;
  const char *const folder = work->source->folder;
  const int max_pieces = work->backend->operations->endgames->max_pieces;
  rk_endgames_plan plan = {sizeof plan, run->chosen.count};
  for (int i = 0; i < run->chosen.count; i++) {
    const Material material = run->chosen.items[i];
    plan.kept += is_kept(run, material);
    if (is_kept(run, material)) continue;
    if (!work->verifies && material_pieces(material) > max_pieces)
      return failure(message, RK_BAD_INPUT, "the %s backend makes tables of at most %d pieces",
                     work->backend->name, max_pieces);
    work->queue.items[work->queue.count++] = material;
    run->entries += (double)table_entries(material);
    plan.disk += folder && !work->verifies ? estimate_file(material) : 0;
  }
  const size_t bytes = (size_t)run->entries * sizeof(EndgameEntry);
  if (!folder && bytes > least(host_memory(), mappable_bytes()))
    return failure(message, RK_FAILURE, "out of memory: the tables take %zu MiB", bytes >> 20);
  struct statvfs disk;
  if (folder && statvfs(folder, &disk) == 0)
    plan.free_disk = (uint64_t)disk.f_bavail * disk.f_frsize;
  const rk_status status = plan_memory(work, run->options.memory, &plan, message);
  if (status == RK_OK && run->options.on_plan) run->options.on_plan(&plan, run->options.context);
  return status;
}

static rk_status check_kept_tables(const Run *run, rk_message *message) {
  for (int i = 0; i < run->chosen.count; i++) {
    if (!is_kept(run, run->chosen.items[i])) continue;
    TableFacts facts;
    const double start = omp_get_wtime();
    const rk_status status = check_table(run->work.source, run->chosen.items[i], &facts, message);
    if (status != RK_OK) return status;
    report_table(run, run->chosen.items[i], facts,
                 (rk_endgame_table){.kept = true, .file_seconds = omp_get_wtime() - start});
  }
  return RK_OK;
}

// ---- The work ----

static bool report_share(double share, void *context) {
  const Run *const run = context;
  return !run->options.progress ||
         run->options.progress((run->done + share * run->current) / run->entries,
                               run->options.context);
}

static rk_status describe_wrong(const Run *run, Material material, WrongEntries wrong,
                                rk_message *message) {
  Position position;
  char fen[RK_FEN_SIZE] = "that of a position with two pieces on one square";
  if (entry_position(material, wrong.first, &position)) write_fen(&position, false, fen);
  return failure(message, RK_DISAGREE,
                 "%s: %u %s not follow from %s successors. The first is entry %u, %s",
                 table_path(run->work.source->folder, material).text, wrong.count,
                 wrong.count == 1 ? "entry does" : "entries do", wrong.count == 1 ? "its" : "their",
                 wrong.first, fen);
}

static void note_failure(Run *run, rk_status status, const rk_message *cause) {
  if (run->failures++ > 0 && (run->worst == RK_BAD_INPUT || status == run->worst)) return;
  run->worst = status;
  run->cause = *cause;
}

// A table that fails verification is noted in the run, and is no failure here.
static rk_status take_table(Run *run, int place, rk_message *message) {
  WorkingSet *const work = &run->work;
  const Material material = work->queue.items[place];
  run->current = (double)table_entries(material);
  work->load_seconds = 0;
  Analysis analysis = {report_share, run};
  WrongEntries wrong = {0};
  const double start = omp_get_wtime();
  rk_status status = work_on_table(work, place, &analysis, &wrong, message);
  const double seconds = omp_get_wtime() - start - work->load_seconds;

  TableFacts facts = work->source->tables[material_slot(material)].file.facts;
  if (status == RK_OK && !work->verifies)
    status = add_table(work->source, material, work->backend, work->threads,
                       work->set.tables[material_slot(material)], &facts, message);
  if (status == RK_OK && wrong.count > 0) status = describe_wrong(run, material, wrong, message);
  const bool noted = work->verifies && (status == RK_BAD_INPUT || status == RK_DISAGREE);
  if (noted) note_failure(run, status, message);
  if (status != RK_OK && !noted) return status;
  report_table(run, material, facts,
               (rk_endgame_table){.status = status,
                                  .detail = noted ? message->text : NULL,
                                  .seconds = seconds,
                                  .file_seconds = omp_get_wtime() - start - seconds});
  drop_unneeded(work, place + 1);
  run->done += run->current;
  return report_share(0, run) ? RK_OK : cancelled(message);
}

static rk_status take_tables(Run *run, rk_message *message) {
  rk_status status = make_plan(run, message);
  if (status == RK_OK) status = check_kept_tables(run, message);
  for (int place = 0; status == RK_OK && place < run->work.queue.count; place++)
    status = take_table(run, place, message);
  return status;
}

rk_status rk_endgames_make(rk_backend *backend, const char *folder,
                           const rk_endgames_options *options, rk_message *message) {
  Run *run;
  OutputFolder claimed = {0};
  rk_status status = open_run(backend, options, &run, message);
  if (status == RK_OK) status = choose_tables(run, message);
  if (status == RK_OK) status = claim_folder(folder, true, &claimed, message);
  if (status == RK_OK) status = new_endgames(folder, &run->work.source, message);
  if (status == RK_OK) status = take_tables(run, message);
  close_run(run);
  close_folder(&claimed);
  return status;
}

rk_status rk_endgames_generate(rk_backend *backend, const rk_endgames_options *options,
                               rk_endgames **endgames, rk_message *message) {
  Run *run;
  *endgames = NULL;
  rk_status status = open_run(backend, options, &run, message);
  if (status == RK_OK) status = choose_tables(run, message);
  if (status == RK_OK) status = new_endgames(NULL, &run->work.source, message);
  if (status == RK_OK) status = take_tables(run, message);
  if (status == RK_OK) {
    *endgames = run->work.source;
    run->work.source = NULL;
  }
  close_run(run);
  return status;
}

static rk_status open_folder(const char *folder, rk_endgames **endgames, rk_message *message) {
  const rk_status status = new_endgames(folder, endgames, message);
  if (status != RK_OK || rk_endgames_count(*endgames) > 0) return status;
  rk_endgames_close(*endgames);
  *endgames = NULL;
  return failure(message, RK_BAD_INPUT,
                 "%s has none of Rookery's endgame tables, which have names such as KQvK.rkeg",
                 folder);
}

rk_status rk_endgames_verify(rk_backend *backend, const char *folder,
                             const rk_endgames_options *options, rk_message *message) {
  Run *run;
  rk_status status = open_run(backend, options, &run, message);
  if (status == RK_OK) {
    run->work.verifies = true;
    status = open_folder(folder, &run->work.source, message);
  }
  if (status == RK_OK) status = choose_tables(run, message);
  if (status == RK_OK) status = take_tables(run, message);
  if (status == RK_OK && run->failures > 0)
    status = failure(message, run->worst, "%d of %d tables failed. %s", run->failures,
                     run->chosen.count, run->cause.text);
  close_run(run);
  return status;
}

rk_status generate_with_kernels(rk_backend *backend, const rk_endgames_options *options,
                                rk_endgames **endgames, rk_message *message) {
  if (backend && !backend->reference)
    return rk_endgames_generate(backend, options, endgames, message);
  const rk_backend_options kind = {backend ? RK_BACKEND_HOST : RK_BACKEND_AUTO, RK_DEFAULT_DEVICE,
                                   backend ? backend->operations->endgames->host_threads(backend)
                                           : 0};
  rk_status status = rk_backend_open(&kind, &backend, message);
  if (status == RK_OK) status = rk_endgames_generate(backend, options, endgames, message);
  rk_backend_close(backend);
  return status;
}

rk_status rk_endgames_open(const char *folder, rk_backend *backend, rk_endgames **endgames,
                           rk_message *message) {
  *endgames = NULL;
  return strcmp(folder, "auto") == 0 ? generate_with_kernels(backend, NULL, endgames, message)
                                     : open_folder(folder, endgames, message);
}

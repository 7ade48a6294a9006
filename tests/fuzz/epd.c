// A file of positions: as lines, as a table and as a perft suite.
#include "src/perft/suite.h"
#include "tests/fuzz/fuzz.h"

// Stands in for the backends, which could be asked for any depth. It counts no nodes.
rk_status rk_perft(rk_backend *backend, const rk_game *const *games, size_t count,
                   const rk_perft_options *options, rk_count *nodes, rk_message *message) {
  (void)backend, (void)games, (void)message;
  require(options->depth >= 0 && options->depth <= RK_MAX_DEPTH);
  memset(nodes, 0, count * sizeof *nodes);
  return RK_OK;
}

static void on_mismatch(void *context, const Mismatch *mismatch) {
  (void)context;
  require(mismatch->line > 0 && mismatch->game && wide_of(mismatch->expected) > 0);
}

static void on_note(void *context, size_t line, bool error, const char *text) {
  (void)context, (void)error;
  require(line > 0 && strlen(text) > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  const char *const path = as_file(bytes, length);
  const bool chess960 = length % 2;
  check_records(path, &(InputOptions){INPUT_LINES, chess960});
  check_records(path, &(InputOptions){INPUT_CSV, chess960, .play_some = true, .play = 1});

  const SuiteOptions options = {chess960, ~(Wide)0, {0}, on_mismatch, on_note};
  rk_message message = {""};
  check_status(run_suite(NULL, path, &options, &(SuiteTotals){0}, &message), &message);
  return 0;
}

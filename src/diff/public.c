// The public functions over the table of cases. They validate the arguments for run_case.
#include "src/core/backend.h"
#include "src/core/message.h"
#include "src/core/options.h"
#include "src/diff/diff.h"
#include "src/diff/engine.h"
#include "src/diff/recording.h"

size_t rk_case_count(void) { return case_count; }

rk_case rk_case_describe(size_t number) {
  if (number >= case_count) return (rk_case){0};
  const Case *const test = &cases[number];
  rk_case facts = {test->name,
                   .primitive = checks_itself(test),
                   .network = test->work == WORK_NETWORK || test->work == WORK_BATCH_SIZES,
                   .takes_net = test->takes_net,
                   .for_engines = test->work == WORK_MOVES || test->work == WORK_PERFT,
                   .own_positions = test->kinds || test->table};
  describe_case(test, &facts.about);
  return facts;
}

bool rk_case_is_slow(size_t number) { return number < case_count && cases[number].slow; }

static rk_status run_checked(const Case *test, rk_backend *a, rk_backend *b,
                             const rk_diff_options *options, rk_case_result *result,
                             rk_message *message) {
  if (options->kinds > GAMES_ALL)
    return failure(message, RK_BAD_INPUT, "the kinds of position are " RK_POSITION_KINDS);
  if (!options->positions && !(options->seconds > 0) && !options->recorded)
    return failure(message, RK_BAD_INPUT, "nothing would be checked: give positions or seconds");
  if (options->games && fseek(options->games, 0, SEEK_SET) != 0)
    return failure(message, RK_BAD_INPUT, "the games must be in a file, and not a pipe");
  return run_case(test, a, b, options, result, message);
}

rk_status rk_diff_run(size_t test, rk_backend *a, rk_backend *b, const rk_diff_options *options,
                      rk_case_result *result, rk_message *message) {
  options = OR_DEFAULTS(options, rk_diff_options);
  if (test >= case_count) return failure(message, RK_BAD_INPUT, "there is no case %zu", test);
  const char *const name = cases[test].name;
  if (is_engine(a) && !rk_case_describe(test).for_engines)
    return failure(message, RK_BAD_INPUT, "%s needs more than an engine's moves and counts", name);
  if (checks_itself(&cases[test]) && a->reference)
    return failure(message, RK_BAD_INPUT, "%s is a primitive, which the reference lacks", name);
  const rk_status status = options->recorded ? seek_case(options->recorded, test, message) : RK_OK;
  return status == RK_OK ? run_checked(&cases[test], a, b, options, result, message) : status;
}

rk_status rk_diff_engine_depth(int depth, rk_engine *a, rk_backend *b,
                               const rk_diff_options *options, rk_case_result *result,
                               rk_message *message) {
  options = OR_DEFAULTS(options, rk_diff_options);
  if (depth < 1 || depth > RK_MAX_DEPTH)
    return failure(message, RK_BAD_INPUT, "the depth must be from 1 to %d", RK_MAX_DEPTH);
  if (options->record || options->recorded)
    return failure(message, RK_BAD_INPUT, "only the numbered cases can be recorded");
  // A timed run ends between rounds, so deep counts have short ones.
  const Case test = {"perft", WORK_PERFT, 1000,
                     depth <= 3   ? 100
                     : depth == 4 ? 20
                                  : 1,
                     .perft = {depth}};
  return run_checked(&test, engine_backend(a), b, options, result, message);
}

rk_status rk_diff_engine(size_t test, rk_engine *a, rk_backend *b, const rk_diff_options *options,
                         rk_case_result *result, rk_message *message) {
  if (test < case_count && cases[test].work == WORK_MOVES && !lists_moves(engine_backend(a)))
    return rk_diff_engine_depth(1, a, b, options, result, message);
  return rk_diff_run(test, engine_backend(a), b, options, result, message);
}

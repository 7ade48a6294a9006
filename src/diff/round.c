#include "src/diff/round.h"

#include "offload/backend_device.h"
#include "src/core/array.h"
#include "src/core/message.h"
#include "src/diff/batch_sizes.h"
#include "src/diff/engine.h"

// A primitive's counts and first fault go to the result, as it has no answers to compare.
static rk_status run_check(const Round *round, rk_backend *backend, RoundResult *result,
                           rk_message *message) {
  Check check = {device_of(backend), {round->seed}};
  if (round->test->work == WORK_BATCH_SIZES)
    compare_batch_sizes(&check, backend, round->test->shape, round->test->precision);
  else
    round->test->check(&check);
  if (check.unsupported) return failure(message, RK_FAILURE, "%s", check.detail.text);
  result->comparison = (Comparison){check.compared, check.different, .detail = check.detail};
  if (check.different) result->finding = RK_FOUND_DIFFERENCE;
  return check.failed ? failure(message, RK_FAILURE, "out of memory, or a copy failed") : RK_OK;
}

static void describe_overrun(const char *name, Guard guard, RoundResult *result) {
  rk_message *const detail = &result->comparison.detail;
  result->finding = RK_FOUND_OVERRUN;
  if (guard.bytes == 0 && guard.offset < 0)
    set_message(detail, "%s wrote %td bytes before an array", name, -guard.offset);
  else
    set_message(detail, "%s wrote at byte %td of an array of %zu bytes", name, guard.offset,
                guard.bytes);
}

static rk_status ask_guarded(const Round *round, Side side, int teams, Answers *answers,
                             RoundResult *result, rk_message *message) {
  const rk_backend *const original = side.backend;
  announce_step(round->options, original->name);
  Guard guard = {0};
  rk_status status =
      original->operations->open_clone
          ? original->operations->open_clone(original, teams, &guard, &side.backend, message)
          : RK_OK;
  if (status != RK_OK) return status;
  status = checks_itself(round->test) ? run_check(round, side.backend, result, message)
                                      : ask(side, &round->question, round->games, answers, message);
  if (side.backend != original) rk_backend_close(side.backend);
  if (guard.breaches > 0) describe_overrun(original->name, guard, result);

  const EngineFault *const fault = status == RK_FAILURE ? engine_fault(original) : NULL;
  if (!fault) return status;
  *result =
      (RoundResult){fault->finding, {.different = 1, .game = fault->game, .detail = *message}};
  return RK_OK;
}

// The answers must be the same to the last bit, whatever the number of teams.
static rk_status repeat(const Round *round, int usual, Workspace *space, RoundResult *result,
                        rk_message *message) {
  const rk_backend *const backend = round->sides[0].backend;
  const int counts[] = {usual, backend->gpu ? 61 : 1, 7}; // the last is more than a CPU may give
  for (size_t i = 0; i < LENGTH(counts) - !backend->gpu && !result->finding; i++) {
    const rk_status status =
        ask_guarded(round, round->sides[0], counts[i], &space->second, result, message);
    if (status != RK_OK || result->finding == RK_FOUND_OVERRUN) return status;
    if (!checks_itself(round->test)) {
      Comparison again = {0};
      compare_answers(round->games, &space->second, &space->first, (Tolerance){0}, &again);
      if (again.different) result->comparison = again;
    }
    if (!result->comparison.different) continue;
    rk_message *const detail = &result->comparison.detail;
    result->finding = RK_FOUND_RACE;
    if (i == 0)
      set_message(detail, "%s, run again: %s", backend->name, detail->text);
    else
      set_message(detail, "%s, with a team count of %d: %s", backend->name, counts[i],
                  detail->text);
  }
  return RK_OK;
}

// A record has the answers of a first backend, which are in the case's precision.
Tolerance round_tolerance(const Round *round, bool recorded) {
  Tolerance tolerance = case_tolerance(round->test, round->question.net,
                                       recorded ? round->test->precision : RK_PRECISION_FP32);
  tolerance.options = round->options;
  return tolerance;
}

rk_status run_round(const Round *round, int teams, bool recorded, bool repeats, Workspace *space,
                    RoundResult *result, rk_message *message) {
  const Side a = round->sides[0], b = round->sides[1];
  const int first_teams = a.backend->gpu ? 0 : teams;
  *result = (RoundResult){0};
  rk_status status = ask_guarded(round, a, first_teams, &space->first, result, message);
  if (status != RK_OK || result->finding) return status;
  if (!checks_itself(round->test)) {
    if (!recorded)
      status = ask_guarded(round, b, b.backend->gpu ? 0 : teams, &space->second, result, message);
    if (status != RK_OK || result->finding) return status;
    announce_step(round->options, NULL);
    compare_answers(round->games, &space->first, &space->second, round_tolerance(round, recorded),
                    &result->comparison);
    if (result->comparison.different) result->finding = RK_FOUND_DIFFERENCE;
  }
  return repeats && a.backend->operations->open_clone
             ? repeat(round, first_teams, space, result, message)
             : RK_OK;
}

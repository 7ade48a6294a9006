// Each case of diff's table, as a test of its own.
#include "src/core/backend.h"
#include "src/diff/diff.h"
#include "tests/support.h"

enum { POSITIONS = 100 };

// A network case is slow on the CPU device, so it runs once there, and the host is left to builds
// that have no device. In int8 it first evaluates hundreds of positions, for its calibration, which
// is too slow even so, and so are the widest networks and most of the cases with many batches.
// There the host stands in for a CPU device, and .ci/long runs that.
static void check_case(void **state) {
  static rk_case_result outcome;
  const Case *const test = *state;
  const bool brief = device && test->precision != RK_PRECISION_AUTO;
  const bool slow = test->precision == RK_PRECISION_INT8 ||
                    test->shape.channels > (test->work == WORK_BATCH_SIZES ? 32 : 320);
  const rk_backend *const left_out = brief && slow && !device->gpu ? device : host;
  const rk_diff_options options = {2, POSITIONS, .kinds = GAMES_ALL, .threads = 2, .once = brief};
  FOR_KERNEL_BACKENDS (backend) {
    if (brief && backend == left_out) continue;
    assert_ok(run_case(test, backend, ref, &options, &outcome, &message));
    if (outcome.finding)
      fail_msg("%s: %s\n%s\n%s\n%s", rk_backend_name(backend), outcome.position.text,
               outcome.detail.text, outcome.smallest.text, outcome.diagnosis.text);
    if (checks_itself(test))
      assert_true(outcome.compared > 0);
    else
      assert_int_equal(outcome.compared, case_share(test, POSITIONS));
  }
}

int case_tests(void) {
  struct CMUnitTest tests[case_count];
  size_t count = 0;
  for (const Case *test = cases; test < cases + case_count; test++)
    if (!test->slow)
      tests[count++] = (struct CMUnitTest){test->name, check_case, .initial_state = (void *)test};
  return _cmocka_run_group_tests("cases", tests, count, NULL, NULL);
}

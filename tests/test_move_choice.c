// The UCI engine's time manager and its sampling of moves, on made-up searches.
#include <math.h>

#include "src/cli/uci/temperature.h"
#include "src/cli/uci/time_manager.h"
#include "tests/support.h"

enum { SPEED = 1000 }; // nodes a second

static rk_root_move root_move(rk_move move, uint32_t visits, float q) {
  return (rk_root_move){move, .visits = visits, .score = {q}};
}

static double plan(TimeManager *manager, double now, rk_root_move best, rk_root_move second) {
  const rk_root_move moves[] = {best, second};
  return planned_time(manager, &(rk_analysis){.moves = moves, .move_count = 2}, now, SPEED);
}

#define assert_time(planned, wanted) assert_true(fabs((planned) - (wanted)) < 1e-9)

static void a_search_stops_when_its_best_move_cannot_change(void **state) {
  (void)state;
  const rk_root_move second = root_move(2, 50, 0);
  assert_time(plan(&(TimeManager){1, 9}, 0.6, root_move(1, 440, 0.2F), second), 1);
  assert_time(plan(&(TimeManager){1, 9}, 0.6, root_move(1, 460, 0.2F), second), 0.6);
  assert_time(plan(&(TimeManager){1, 9}, 0.6, root_move(1, 460, -0.2F), second), 1);

  // The speed of the first steps is no guide.
  assert_time(plan(&(TimeManager){1, 9}, 0.1, root_move(1, 5000, 0.2F), second), 1);

  rk_root_move lost = root_move(2, 900, -1);
  lost.score.mate = -3;
  assert_time(plan(&(TimeManager){1, 9}, 0.1, root_move(1, 1, 0), lost), 0.1);
}

static void each_doubt_adds_time_up_to_the_limit(void **state) {
  (void)state;
  const rk_root_move first = root_move(1, 300, 0.2F), second = root_move(2, 290, 0.1F);
  assert_time(plan(&(TimeManager){1, 9}, 0.6, first, root_move(2, 80, 0.3F)), 1.5);
  assert_time(plan(&(TimeManager){1, 9}, 0.6, first, root_move(2, 70, 0.3F)), 1);

  TimeManager manager = {1, 9};
  assert_time(plan(&manager, 0.3, first, second), 1);
  assert_time(plan(&manager, 0.4, root_move(1, 300, 0.12F), second), 1.5);
  assert_time(plan(&manager, 0.5, first, second), 1);

  // A new best move is in doubt until it has led for half of the search.
  const rk_root_move overtaken = root_move(1, 300, 0.1F);
  assert_time(plan(&manager, 0.6, root_move(2, 310, 0.2F), overtaken), 1.5);
  assert_time(plan(&manager, 1.1, root_move(2, 310, 0.2F), overtaken), 1.5);
  assert_time(plan(&manager, 1.3, root_move(2, 310, 0.2F), overtaken), 1.3);

  const rk_root_move third = root_move(3, 310, 0);
  assert_time(plan(&manager, 1.4, third, overtaken), 2.5);
  manager.most = 1.7;
  assert_time(plan(&manager, 1.5, third, overtaken), 1.7);
}

static void moves_are_sampled_by_a_power_of_their_shares(void **state) {
  (void)state;
  enum { DRAWS = 20000 };
  const float shares[] = {0, 900, 100, 0};
  const double cases[][2] = {{1, 0.1}, {2, 0.25}, {0.5, 1.0 / 82}, {1e-9, 0}};
  Random random = {1};
  for (size_t c = 0; c < LENGTH(cases); c++) {
    int counts[LENGTH(shares)] = {0};
    for (int i = 0; i < DRAWS; i++)
      counts[sample_move(shares, LENGTH(shares), cases[c][0], &random)]++;
    const double chance = cases[c][1];
    assert_int_equal(counts[1] + counts[2], DRAWS);
    assert_true(fabs(counts[2] - DRAWS * chance) <= 4 * sqrt(DRAWS * chance * (1 - chance)));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_search_stops_when_its_best_move_cannot_change),
      cmocka_unit_test(each_doubt_adds_time_up_to_the_limit),
      cmocka_unit_test(moves_are_sampled_by_a_power_of_their_shares),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// Floating-point functions, and rounding to fp16.
#include "offload/platform/simt/numbers.h"

#include "offload/check/checks.h"
#include "offload/platform/simt/team.h"

typedef struct {
  float x, power, root, inverse, rounded;
  Half stored;
} NumberCase;

static void calculate(Check *check, void *memory, const void *context __attribute__((unused))) {
  const Device *const on = check->on;
  NumberCase *const cases = memory;
#pragma omp target teams distribute LAUNCH(on, 1, 4) is_device_ptr(cases)
  for (int block = 0; block < 1; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int i = team_thread(); i < BLOCK_ITEMS; i += TEAM_THREADS) {
      NumberCase *const c = &cases[i];
      c->power = fast_exp(c->x);
      c->root = fast_rsqrt(c->x < 0 ? -c->x : c->x);
      c->inverse = fast_divide(1, c->x);
      store_number(&c->stored, 0, true, c->x);
      c->rounded = load_number(&c->stored, 0, true);
    }
  }
}

void check_numbers(Check *check) {
  if (!has_numbers(check)) return;
  const double tolerance = 2e-6; // an exponent of 10 multiplies its own rounding tenfold
  NumberCase cases[BLOCK_ITEMS];
  for (int i = 0; i < BLOCK_ITEMS; i++)
    cases[i] = (NumberCase){(i % 2 ? 5 : -5) + 4.99F * random_signed(&check->random)};
  enum { EXTREMES = 4 };
  const float extremes[EXTREMES] = {-1000, -INFINITY, 1000, NAN};
  for (int i = 0; i < EXTREMES; i++) cases[i].x = extremes[i];
  if (!round_trip(check, cases, sizeof cases, calculate, NULL)) return;
  for (int i = 0; i < EXTREMES; i++)
    expect(check, "the class of an extreme exponential", i, fpclassify(cases[i].power),
           fpclassify(expf(extremes[i])));
  for (int i = EXTREMES; i < BLOCK_ITEMS; i++) {
    const double x = cases[i].x, unit = ldexp(1, ilogb(x) - 10); // in fp16's last place
    expect_real(check, "exponential", i, cases[i].power, exp(x), tolerance);
    expect_real(check, "fast_rsqrt", i, cases[i].root, 1 / sqrt(fabs(x)), tolerance);
    expect_real(check, "quotient", i, cases[i].inverse, 1 / x, tolerance);
    expect_real(check, "rounding to fp16", i, cases[i].rounded, rint(x / unit) * unit, 0);
  }
}

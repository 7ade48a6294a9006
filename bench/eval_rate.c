// eval_rate NET [BACKEND [PRECISION [POSITIONS...]]]
//
// Times rk_evaluate from varied games in host memory to legal-move probabilities and values in
// host memory, and checks a sample of the last timed results against the reference. It does so
// for each number of positions in a call. On the host each call is followed by an sgemm on each
// core, to compare their FLOP rates.
#include <cblas.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/core/message.h"
#include "src/diff/compare.h"

enum { ROUNDS = 15, SETS = 4, CHECKED = 128, SIDE = 1536, MAX_COUNTS = 64 };

static const char *const PRECISIONS[] = {"auto", "fp32", "fp16", "int8"};

typedef struct {
  rk_net *net;
  rk_backend *backend, *ref;
  rk_evaluator *timed, *reference;
  Games games; // SETS of them, taken in turn
  size_t counts[MAX_COUNTS], most;
  rk_evaluation *results;
  float *matrices; // sgemm's input, and each core's output
} Bench;

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// In FLOP/s. The reference backend has set OpenBLAS to one thread a call.
static double sgemm_rate(float *matrices) {
  const int cores = omp_get_num_procs();
  const double start = omp_get_wtime();
#pragma omp parallel for num_threads(cores)
  for (int i = 1; i <= cores; i++)
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, SIDE, SIDE, SIDE, 1, matrices, SIDE,
                matrices, SIDE, 0, matrices + (size_t)i * SIDE * SIDE, SIDE);
  return 2.0 * cores * SIDE * SIDE * SIDE / (omp_get_wtime() - start);
}

static rk_status prepare(Bench *b, int argc, char **argv, rk_message *message) {
  const bool host = argc > 2 && strcmp(argv[2], "host") == 0;
  rk_precision precision = RK_PRECISION_AUTO;
  while (argc > 3 && precision <= RK_PRECISION_INT8 && strcmp(argv[3], PRECISIONS[precision]) != 0)
    precision++;
  bool valid = argc > 1 && argc < 4 + MAX_COUNTS && precision <= RK_PRECISION_INT8;
  for (int i = 0; valid && (i == 0 || 4 + i < argc); i++) {
    b->counts[i] = argc > 4 ? strtoul(argv[4 + i], NULL, 10) : 2048;
    if (b->counts[i] > b->most) b->most = b->counts[i];
    valid = b->counts[i] > 0;
  }
  if (!valid)
    return failure(message, RK_BAD_INPUT,
                   "usage: eval_rate NET [device|host [fp32|fp16|int8 [POSITIONS...]]]");
  b->results = calloc(b->most, sizeof *b->results);
  if (host) b->matrices = malloc((omp_get_num_procs() + 1) * sizeof(float) * SIDE * SIDE);
  for (int i = 0; b->matrices && i < SIDE * SIDE; i++) b->matrices[i] = (float)(i % 97 - 48) / 64;
  rk_status status = b->results && (b->matrices || !host) ? rk_net_load(argv[1], &b->net, message)
                                                          : out_of_memory(message);
  if (status == RK_OK)
    status = rk_backend_open(&(rk_backend_options){host ? RK_BACKEND_HOST : RK_BACKEND_DEVICE},
                             &b->backend, message);
  if (status == RK_OK)
    status = rk_backend_open(&(rk_backend_options){RK_BACKEND_REF}, &b->ref, message);
  if (status == RK_OK)
    status =
        rk_evaluator_open(b->backend, b->net, &(rk_eval_options){precision}, &b->timed, message);
  if (status == RK_OK)
    status = rk_evaluator_open(b->ref, b->net, &(rk_eval_options){0}, &b->reference, message);
  if (status == RK_OK) status = random_games(1, GAMES_PLAYED, SETS * b->most, &b->games, message);
  return status;
}

static rk_status measure(Bench *b, size_t count, rk_message *message) {
  double seconds[ROUNDS], sgemm[ROUNDS] = {0};
  const rk_game *const *games = NULL;
  for (int round = -SETS; round < ROUNDS; round++) {
    games = game_list(b->games) + (round + SETS) % SETS * count;
    const double start = omp_get_wtime();
    const rk_status status = rk_evaluate(b->timed, games, count, b->results, message);
    if (status != RK_OK) return status;
    if (round >= 0) seconds[round] = omp_get_wtime() - start;
    if (round >= 0 && b->matrices) sgemm[round] = sgemm_rate(b->matrices);
  }
  qsort(sgemm, ROUNDS, sizeof *sgemm, compare_doubles);
  qsort(seconds, ROUNDS, sizeof *seconds, compare_doubles);

  const rk_precision precision = rk_evaluator_precision(b->timed);
  const size_t checked = count < CHECKED ? count : CHECKED;
  const rk_game *sample[CHECKED];
  rk_evaluation expected[CHECKED];
  // The sample runs from the last position down, in even strides.
  const size_t last = count - 1, stride = count / checked;
  for (size_t i = 0; i < checked; i++) sample[i] = games[last - i * stride];
  const rk_status status = rk_evaluate(b->reference, sample, checked, expected, message);
  if (status != RK_OK) return status;
  const Tolerance tolerance =
      net_tolerance(b->net, RK_HISTORY_FEN_ONLY, precision, RK_PRECISION_FP32);
  // A position that needs the bound on rounding is evaluated again, and in int8 most do.
  Comparison checks[CHECKED] = {0};
#pragma omp parallel for schedule(dynamic)
  for (size_t i = 0; i < checked; i++)
    compare_evaluation(sample[i], &b->results[last - i * stride], &expected[i], tolerance,
                       &checks[i]);
  double worst = 0;
  for (const Comparison *check = checks; check < checks + checked; check++) {
    if (check->different)
      return failure(message, RK_FAILURE, "wrong result: %s", check->detail.text);
    if (check->worst > worst) worst = check->worst;
  }
  const double rate = (double)count / seconds[ROUNDS / 2];
  printf("%s (%s), %s, %zu a call: %.0f positions/s, %.4g TFLOP/s; median %.3f ms, range %.3f to "
         "%.3f; "
         "largest error %.2g\n",
         rk_backend_name(b->backend), rk_backend_description(b->backend), PRECISIONS[precision],
         count, rate, rate * (double)rk_net_describe(b->net).flops / 1e12,
         1e3 * seconds[ROUNDS / 2], 1e3 * seconds[0], 1e3 * seconds[ROUNDS - 1], worst);
  if (b->matrices)
    printf("sgemm (%s): %.4g TFLOP/s, of which the network makes %.0f%%\n", openblas_get_corename(),
           sgemm[ROUNDS / 2] / 1e12,
           100 * rate * (double)rk_net_describe(b->net).flops / sgemm[ROUNDS / 2]);
  return RK_OK;
}

int main(int argc, char **argv) {
  Bench bench = {0};
  rk_message message;
  rk_status status = prepare(&bench, argc, argv, &message);
  for (const size_t *count = bench.counts; status == RK_OK && *count > 0; count++)
    status = measure(&bench, *count, &message);
  if (status != RK_OK) fprintf(stderr, "eval_rate: %s\n", message.text);
  free_games(bench.games);
  free(bench.results);
  free(bench.matrices);
  rk_evaluator_close(bench.timed);
  rk_evaluator_close(bench.reference);
  rk_backend_close(bench.backend);
  rk_backend_close(bench.ref);
  rk_net_free(bench.net);
  return status == RK_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

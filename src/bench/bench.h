// Times workloads and probes, and checks every run.
#pragma once

#include "src/bench/problem.h"

typedef enum { RESULT_WORKLOAD, RESULT_PROBE, RESULT_SWEEP } ResultKind;
typedef enum { RESULT_OK, RESULT_WRONG, RESULT_FAILED, RESULT_UNSUPPORTED } ResultStatus;

enum { MOST_RUNS = 9 };

// One measurement. A number that is 0 does not apply, or is not known.
typedef struct {
  const Problem *problem;
  ResultKind kind;
  ResultStatus status;
  rk_message detail;
  int batch, teams, team_size;
  double work, flops, bytes;
  int runs;
  double raw_seconds[MOST_RUNS];
  double seconds, setup_seconds, transfer_seconds, kernel_seconds; // of the median run
  bool best;                                                       // of its sweep
} Result;

typedef struct {
  Device device;
  bool quick;
  Timeline *trace; // keeps the events of each row's last run; may be NULL

  // Any status but RK_OK ends the benchmark.
  rk_status (*on_row)(void *context, const Result *row, rk_message *message);
  void *context;
} Benchmark;

// Gives a row for each of the problem's batch sizes. A failure of the problem is a row too.
rk_status measure_problem(const Benchmark *benchmark, const Problem *problem, ResultKind kind,
                          rk_message *message);

// Gives a row for each setting of a workload's teams.
rk_status sweep_problem(const Benchmark *benchmark, const Problem *problem, rk_message *message);

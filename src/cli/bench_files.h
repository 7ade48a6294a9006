// The benchmark's results as JSON and as CSV, and its trace. docs/bench.md gives the formats.
#pragma once

#include "src/bench/bench.h"
#include "src/cli/report.h"

// An object whose keys are the format's columns, in order. NULL if there is no memory.
json_t *row_json(const Device *device, const Result *row);

// These take such an object.
void print_bench_header(json_t *row, FILE *out);
void print_bench_row(json_t *row, FILE *out);

// In the Trace Event format, which Perfetto opens.
rk_status save_trace(const Timeline *trace, const char *path, rk_message *message);

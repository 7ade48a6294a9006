// Running one case on two backends, in rounds, until it is done or finds something.
#pragma once

#include "src/diff/cases.h"

// As rk_diff_run, for a case that need not be in the table. `a` may be an engine.
rk_status run_case(const Case *test, rk_backend *a, rk_backend *b, const rk_diff_options *options,
                   rk_case_result *outcome, rk_message *message);

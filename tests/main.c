// rookery_tests [GROUP...]
//
// The tests use a device if there is one. They insist on one in an x86_64 build, and when
// ROOKERY_TEST_DEVICE is set. The exit status is 77 if none failed and one lacked its data.
#include "tests/support.h"

enum { EXIT_SKIPPED = 77 }; // CTest's SKIP_RETURN_CODE

// A test that calls public_data is a group of its own, so that CTest can show that it was skipped.
typedef struct {
  const char *name;
  int (*run)(void);
  const char *except, *only; // a pattern for the names of its tests, or NULL
} Group;

static const Group groups[] = {
    {"cases", case_tests},
    {"public", public_tests},
    {"fen", fen_tests},
    {"records", records_tests},
    {"perft", perft_tests, .except = "public_suites"},
    {"public_suites", perft_tests, .only = "public_suites"},
    {"merge", merge_tests},
    {"calm", calm_tests},
    {"loader", loader_tests},
    {"network", network_tests, .except = "trained_networks_*"},
    {"trained_networks", network_tests, .only = "trained_networks_*"},
    {"rounding", rounding_tests},
    {"int8", int8_tests},
    {"block_parts", block_part_tests},
    {"endgames", endgame_tests},
    {"endgame_judges", endgame_judge_tests, .only = "*"},
    {"diff", diff_tests},
    {"bench", bench_tests},
    {"search", search_tests},
    {"search_settings", search_setting_tests},
    {"play", play_tests},
    {"runs", runs_tests},
};

// Returns the number of failures.
static int run_group(const Group *group) {
  cmocka_set_skip_filter(group->except);
  cmocka_set_test_filter(group->only);
  const int requests_before = data_requests, failures = group->run();
  if ((data_requests > requests_before) == (group->only != NULL)) return failures;
  printf("%s: %s\n", group->name,
         group->only ? "no test asked for the public data"
                     : "a test that needs the public data must have its own group");
  return failures + 1;
}

static bool open_kind(rk_backend_kind kind, rk_backend **backend) {
  const bool opened = rk_backend_open(&(rk_backend_options){kind}, backend, &message) == RK_OK;
  printf("%s: %s\n", opened ? rk_backend_name(*backend) : "no device",
         opened ? rk_backend_description(*backend) : message.text);
  return opened;
}

int main(int argc, char **argv) {
  const bool needs_device = getenv("ROOKERY_TEST_DEVICE") || strcmp(rk_targets(), "x86_64") == 0;
  if (!open_kind(RK_BACKEND_REF, &ref) || !open_kind(RK_BACKEND_HOST, &host) ||
      (!open_kind(RK_BACKEND_DEVICE, &device) && needs_device))
    return EXIT_FAILURE;

  int failures = 0, run = 0;
  for (size_t i = 0; i < LENGTH(groups); i++) {
    bool wanted = argc == 1;
    for (int j = 1; j < argc; j++) wanted |= strcmp(argv[j], groups[i].name) == 0;
    if (wanted) failures += run_group(&groups[i]);
    run += wanted;
  }
  remove_scratch_file();
  rk_backend_close(device);
  rk_backend_close(host);
  rk_backend_close(ref);
  if (failures > 0 || run < argc - 1) return EXIT_FAILURE;
  return data_missing ? EXIT_SKIPPED : EXIT_SUCCESS;
}

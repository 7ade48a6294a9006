// rookery_tests [GROUP...]
//
// The tests use a device if there is one. They insist on one in an x86_64 build, and when
// ROOKERY_TEST_DEVICE is set.
#include "tests/support.h"

static const struct {
  const char *name;
  int (*run)(void);
} groups[] = {{"cases", case_tests},      {"public", public_tests},   {"fen", fen_tests},
              {"records", records_tests}, {"perft", perft_tests},     {"calm", calm_tests},
              {"loader", loader_tests},   {"network", network_tests}, {"diff", diff_tests},
              {"bench", bench_tests},     {"search", search_tests},   {"play", play_tests},
              {"runs", runs_tests}};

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
    if (wanted) failures += groups[i].run();
    run += wanted;
  }
  remove_scratch_file();
  rk_backend_close(device);
  rk_backend_close(host);
  rk_backend_close(ref);
  return failures > 0 || run < argc - 1 ? EXIT_FAILURE : EXIT_SUCCESS;
}

// rookery unique
#include "src/cli/report.h"

static void print_counts(const Options *options, const rk_backend *backend,
                         const uint64_t *positions, double seconds) {
  const int depth = options->perft.depth;
  const CountText last = count_text((rk_count){positions[depth]});
  if (options->json) {
    json_t *plies = json_array();
    for (int ply = 0; ply <= depth; ply++)
      append_json(&plies, NULL, json_string(count_text((rk_count){positions[ply]}).text));
    print_json(json_pack("{si ss so sf ss}", "depth", depth, "positions", last.text, "plies", plies,
                         "seconds", seconds, "backend", rk_backend_name(backend)));
    return;
  }
  note("%.3f s", seconds);
  for (int ply = 0; ply <= depth; ply++)
    printf("ply %d: %s\n", ply, count_text((rk_count){positions[ply]}).text);
  printf("\nDistinct positions: %s\n", last.text);
}

int unique_command(const Options *options) {
  rk_game *game = NULL;
  rk_backend *backend = NULL;
  rk_message message;
  rk_status status = open_position(options, &game, &message);
  if (status == RK_OK) status = open_backend(options, &backend, &message);
  if (status == RK_OK) {
    uint64_t positions[RK_MAX_DEPTH + 1];
    Progress progress;
    const rk_perft_options perft = start_progress(options, &progress);
    status = rk_unique(backend, game, &perft, positions, &message);
    const double seconds = end_progress(&progress);
    if (status == RK_OK) print_counts(options, backend, positions, seconds);
  }
  rk_backend_close(backend);
  rk_game_free(game);
  return finish(status, &message);
}

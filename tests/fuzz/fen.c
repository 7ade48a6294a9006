// One position as text, with its moves and operations.
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  char *const text = strndup((const char *)bytes, length);
  for (int chess960 = 0; chess960 < 2; chess960++) {
    rk_game *game;
    rk_message message = {""};
    check_status(rk_game_parse(text, chess960, &game, &message), &message);
    if (game) check_game(game);
    rk_game_free(game);
  }
  free(text);
  return 0;
}

// A file of games, read whole and as a shard.
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  const char *const path = as_file(bytes, length);
  check_records(path,
                &(rk_input_options){RK_INPUT_PGN, .tags = {"White", "Event"}, .tag_count = 2});
  check_records(path, &(rk_input_options){RK_INPUT_PGN, true, .skip = 1, .limit = 1});
  return 0;
}

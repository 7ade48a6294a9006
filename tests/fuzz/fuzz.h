// What the libFuzzer targets share. A target aborts when a promise of its parser is broken.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "src/io/record.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

#define require(condition)                                                                         \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition);                     \
      abort();                                                                                     \
    }                                                                                              \
  } while (0)

// The path of a file in memory that holds the bytes, until the next call.
const char *as_file(const uint8_t *bytes, size_t length);

// Input is taken, or refused with a cause.
void check_status(rk_status status, const rk_message *message);

// An accepted game prints a FEN that reads back the same, and has the reference's number of moves.
void check_game(const rk_game *game);

// Reads the file to its end, and checks each record.
void check_records(const char *path, const rk_input_options *options);

// What the tests share. They run from the root of the source tree.
#pragma once

// cmocka.h needs these first.
// clang-format off
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
// clang-format on

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/core/array.h"
#include "src/core/count.h"
#include "src/diff/compare.h"

#define KIWIPETE "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1"

extern rk_message message;

// `device` is NULL where the build has no usable one.
extern rk_backend *ref, *host, *device;

// Visits host and device, or all three.
rk_backend *next_backend(const rk_backend *last, bool with_ref);
#define FOR_KERNEL_BACKENDS(b) for (rk_backend * (b) = NULL; ((b) = next_backend(b, false));)
#define FOR_ALL_BACKENDS(b) for (rk_backend * (b) = NULL; ((b) = next_backend(b, true));)

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_ok(call)                                                                            \
  do {                                                                                             \
    if ((call) != RK_OK) fail_msg("%s: %s", #call, message.text);                                  \
  } while (0)

#define assert_contains(text, part)                                                                \
  do {                                                                                             \
    if (!strstr(text, part)) fail_msg("'%s' lacks '%s'", text, part);                              \
  } while (0)

#define assert_refused(call, status, part)                                                         \
  do {                                                                                             \
    assert_int_equal(call, status);                                                                \
    assert_contains(message.text, part);                                                           \
  } while (0)

// Valid until the next call.
const char *game_text(const rk_game *game);

void assert_agree(const Comparison *comparison, size_t positions);

// Holds a backend against the reference, in fp32.
void assert_like_ref(rk_backend *backend, Question question, Games games);

rk_game *parse(const char *text, bool chess960);

// The path of a file among the public data; skips the test if that is absent. Valid until the next
// call. A test that calls it needs a group of its own in main.c.
const char *public_data(const char *name);

// The calls of public_data so far, and whether one has skipped its test.
extern int data_requests;
extern bool data_missing;

// Writes a scratch file whose name ends in `suffix`, in place of the last one.
const char *scratch_file(const char *suffix, const void *bytes, size_t length);
void remove_scratch_file(void);

FILE *open_data(const char *path);

// A row of a tab-separated file.
typedef struct {
  char text[1 << 15];
  char *cells[20];
} Row;

// Passes over lines that begin with '#'. False at the end.
bool read_row(FILE *file, char separator, Row *row);

int case_tests(void);
int public_tests(void);
int fen_tests(void);
int records_tests(void);
int perft_tests(void);
int runs_tests(void);
int merge_tests(void);
int calm_tests(void);
int loader_tests(void);
int network_tests(void);
int rounding_tests(void);
int int8_tests(void);
int block_part_tests(void);
int endgame_tests(void);
int endgame_judge_tests(void);
int search_tests(void);
int search_setting_tests(void);
int play_tests(void);
int diff_tests(void);
int bench_tests(void);

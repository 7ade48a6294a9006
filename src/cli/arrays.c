#include "src/cli/arrays.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/cli/labels.h"
#include "src/io/npy.h"

typedef enum {
  LINE,
  GAME,
  PLY,
  Q,
  WDL,
  MOVES_LEFT,
  PLAYED,
  PLAYED_PROBABILITY,
  PLAYED_RANK,
  POLICY,
  LOGITS,
  EMBEDDING,
  ARRAY_COUNT,
} ArrayName;

struct Arrays {
  const Layout *layout;
  Npy files[ARRAY_COUNT]; // those that this run lacks are not open
  FILE *labels;
  float nans[]; // a bad record's row, for any array
};

static rk_status open_files(Arrays *self, const char *folder, rk_message *message) {
  const Layout *const layout = self->layout;
  const bool pgn = layout->input->format == RK_INPUT_PGN;
  const struct {
    const char *name;
    bool wanted;
    NpyType type;
    size_t shape[2];
  } plans[ARRAY_COUNT] = {
      [LINE] = {"line", true, NPY_INT64},
      [GAME] = {"game", pgn, NPY_INT64},
      [PLY] = {"ply", pgn, NPY_INT64},
      [Q] = {"q", true},
      [WDL] = {"wdl", layout->wdl, .shape = {3}},
      [MOVES_LEFT] = {"moves_left", layout->moves_left},
      [PLAYED] = {"played", layout->played, NPY_INT64},
      [PLAYED_PROBABILITY] = {"played_probability", layout->played},
      [PLAYED_RANK] = {"played_rank", layout->played, NPY_INT64},
      [POLICY] = {"policy", layout->output->top > 0, .shape = {RK_POLICY_SIZE}},
      [LOGITS] = {"logits", layout->output->logits, .shape = {RK_POLICY_SIZE}},
      [EMBEDDING] = {"embedding", layout->channels > 0, .shape = {64, layout->channels}},
  };
  char path[PATH_MAX + 32];
  for (int i = 0; i < ARRAY_COUNT; i++) {
    snprintf(path, sizeof path, "%s/%s.npy", folder, plans[i].name);
    if (!plans[i].wanted && access(path, F_OK) == 0)
      return failure(message, RK_BAD_INPUT,
                     "%s is from another run, and would not match this one's rows: remove it, or "
                     "choose another --out",
                     path);
  }
  rk_status status = RK_OK;
  for (int i = 0; status == RK_OK && i < ARRAY_COUNT; i++) {
    snprintf(path, sizeof path, "%s/%s.npy", folder, plans[i].name);
    if (plans[i].wanted)
      status = open_npy(path, plans[i].type, plans[i].shape, &self->files[i], message);
  }
  if (status != RK_OK) return status;
  snprintf(path, sizeof path, "%s/labels.csv", folder);
  self->labels = fopen(path, "we");
  if (!self->labels) return write_failed(message, RK_BAD_INPUT, path);
  print_label_header(layout->input, self->labels);
  fputs(",error\n", self->labels);
  return RK_OK;
}

rk_status open_arrays(const Layout *layout, Arrays **arrays, rk_message *message) {
  const size_t longest = RK_POLICY_SIZE + 64 * layout->channels;
  Arrays *const self = *arrays = calloc(1, sizeof *self + longest * sizeof(float));
  if (!self) return out_of_memory(message);
  self->layout = layout;
  for (size_t i = 0; i < longest; i++) self->nans[i] = NAN;
  const char *const folder = layout->output->folder;
  if (mkdir(folder, 0777) != 0 && errno != EEXIST)
    return failure(message, RK_BAD_INPUT, "--out: cannot make %s: %s", folder, strerror(errno));
  return open_files(self, folder, message);
}

// NULL stands for a row of NaN.
static void put_floats(Arrays *self, ArrayName name, const float *row) {
  if (self->files[name].file) append_npy(&self->files[name], row ? row : self->nans);
}

static void put_integer(Arrays *self, ArrayName name, int64_t value) {
  if (self->files[name].file) append_npy(&self->files[name], &value);
}

static void put_policy(Arrays *self, ArrayName name, const Answer *answer) {
  if (!self->files[name].file) return;
  float row[RK_POLICY_SIZE];
  for (size_t i = 0; i < RK_POLICY_SIZE; i++) row[i] = name == LOGITS ? -INFINITY : 0;
  for (size_t i = 0; answer && i < answer->shown; i++) {
    const rk_policy_entry *const entry = &answer->moves[i];
    row[entry->index] = name == LOGITS ? entry->logit : entry->probability;
  }
  put_floats(self, name, answer ? row : NULL);
}

// For a bad record, `answer` is NULL.
static void put_row(Arrays *self, const rk_record *record, const Answer *answer) {
  const rk_evaluation *const v = answer ? answer->values : NULL;
  const rk_policy_entry *const played = answer ? answer->played : NULL;
  put_integer(self, LINE, (int64_t)record->line);
  put_integer(self, GAME, (int64_t)record->game_number);
  put_integer(self, PLY, record->game ? (int64_t)rk_game_length(record->game) : -1);
  put_floats(self, Q, v ? &v->q : NULL);
  put_floats(self, WDL, v ? v->wdl : NULL);
  put_floats(self, MOVES_LEFT, v ? &v->moves_left : NULL);
  put_integer(self, PLAYED, played ? played->index : -1);
  put_floats(self, PLAYED_PROBABILITY, played ? &played->probability : NULL);
  put_integer(self, PLAYED_RANK, played ? played_rank(answer) : -1);
  put_policy(self, POLICY, answer);
  put_policy(self, LOGITS, answer);
  put_floats(self, EMBEDDING, v ? v->embedding : NULL);
}

rk_status write_arrays(Arrays *self, const Batch *batch, rk_message *message) {
  const rk_evaluation *values = (const rk_evaluation *)batch->results;
  for (size_t i = 0; i < batch->count; i++) {
    const rk_record *const record = &batch->records[i];
    Answer answer;
    if (record->game) make_answer(self->layout, record, values++, &answer);
    put_row(self, record, record->game ? &answer : NULL);
  }
  rk_status status = write_text(self->labels, batch->text, batch->text_length, message);
  for (int i = 0; status == RK_OK && i < ARRAY_COUNT; i++)
    if (self->files[i].file) status = flush_npy(&self->files[i], message);
  return status;
}

void close_arrays(Arrays *arrays) {
  if (!arrays) return;
  for (int i = 0; i < ARRAY_COUNT; i++) close_npy(&arrays->files[i]);
  if (arrays->labels) fclose(arrays->labels);
  free(arrays);
}

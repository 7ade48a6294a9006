#include "src/cli/stream.h"

#include <omp.h>
#include <stdlib.h>

#include "src/base/message.h"
#include "src/io/records.h"

// Each record has a line, and each good one a game.
typedef struct {
  char *lines[STREAM_BATCH];
  rk_game *games[STREAM_BATCH];
  size_t line_of_game[STREAM_BATCH];
  size_t line_count, game_count;
  bool ended, any_bad;
} Batch;

// Stops early when the input pauses, so that someone typing sees each answer.
static rk_status read_batch(RecordReader *reader, Batch *batch, rk_message *message) {
  do {
    Record record;
    const rk_status status = next_record(reader, &record, message);
    batch->ended = status != RK_OK || record.line == 0;
    if (batch->ended) return status;
    if (record.message.text[0])
      note("%s:%zu: %s%s", records_name(reader), record.line, record.game ? "warning: " : "",
           record.message.text);
    if (record.game) {
      batch->line_of_game[batch->game_count] = batch->line_count;
      batch->games[batch->game_count++] = record.game;
    } else {
      batch->any_bad = true;
      batch->lines[batch->line_count] = json_line(
          json_pack("{sI ss}", "line", (json_int_t)record.line, "error", record.message.text));
    }
    batch->line_count++;
  } while (batch->line_count < STREAM_BATCH && !records_would_wait(reader));
  return RK_OK;
}

static rk_status write_batch(const Options *options, const Stream *stream, Batch *batch,
                             rk_message *message) {
  const rk_game *const *const games = (const rk_game *const *)batch->games;
  rk_status status = stream->compute(stream->context, games, batch->game_count, message);
  if (status != RK_OK) return status;
#pragma omp parallel for num_threads(options->backend.threads ? options->backend.threads           \
                                                              : omp_get_num_procs())
  for (size_t i = 0; i < batch->game_count; i++)
    batch->lines[batch->line_of_game[i]] =
        json_line(stream->describe(stream->context, games[i], i));

  hold_signals(true); // no line is cut
  for (size_t i = 0; status == RK_OK && i < batch->line_count; i++) {
    if (batch->lines[i])
      puts(batch->lines[i]);
    else
      status = out_of_memory(message);
  }
  fflush(stdout);
  hold_signals(false);
  return status;
}

static void clear_batch(Batch *batch) {
  while (batch->game_count > 0) rk_game_free(batch->games[--batch->game_count]);
  while (batch->line_count > 0) {
    free(batch->lines[--batch->line_count]);
    batch->lines[batch->line_count] = NULL;
  }
}

int run_stream(const Options *options, const Stream *stream) {
  RecordReader *reader;
  rk_message message;
  int result = finish(open_records(options->file_count ? options->files[0] : NULL, options->pgn,
                                   options->chess960, &reader, &message),
                      &message);
  static Batch batch;
  json_object_seed(0); // before any threads use Jansson
  while (result == EXIT_SUCCESS && !batch.ended && !ferror(stdout)) {
    // What was read before a failure is still answered.
    result = finish(read_batch(reader, &batch, &message), &message);
    result = worse(result, finish(write_batch(options, stream, &batch, &message), &message));
    clear_batch(&batch);
  }
  close_records(reader);
  return worse(result, batch.any_bad ? EXIT_BAD_INPUT : EXIT_SUCCESS);
}

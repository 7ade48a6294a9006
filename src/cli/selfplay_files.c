#include "src/cli/selfplay_files.h"

#include <errno.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "src/base/array.h"
#include "src/io/whole_file.h"

rk_status check_game_files(const Options *options, rk_message *message) {
  const PlayChoices *const play = &options->play;
  struct stat facts;
  if (!play->out || stat(play->out, &facts) != 0) return RK_OK;
  if (!play->overwrite && S_ISREG(facts.st_mode) && facts.st_size > 0)
    return failure(message, RK_BAD_INPUT,
                   "%s is there already: choose another --out, or pass --overwrite", play->out);
  const char *const inputs[] = {options->net, play->openings};
  return check_saving(play->out, inputs, LENGTH(inputs), message);
}

static rk_status name_games(const Options *options, GameFiles *files, rk_message *message) {
  char player[256];
  snprintf(player, sizeof player, "Rookery " RK_VERSION " (%.200s, %u nodes)",
           options->net ? basename(options->net) : "built-in network",
           options->play.self.search.nodes);
  files->player = plain_text(player);
  files->event = plain_text(options->play.event ? options->play.event : "Rookery self-play");
  struct tm today;
  strftime(files->date, sizeof files->date, "%Y.%m.%d", localtime_r(&(time_t){time(NULL)}, &today));
  return files->player && files->event ? RK_OK : out_of_memory(message);
}

// The PGN's file is opened first and emptied last, so that if either is refused both stay as they
// were.
rk_status open_game_files(const Options *options, const Openings *openings, GameFiles *files,
                          rk_message *message) {
  const PlayChoices *const play = &options->play;
  if (play->training) mkdir(play->training, 0777); // --out may be in it; a failure shows below
  *files = (GameFiles){options, openings, play->out ? fopen(play->out, "ae") : stdout};
  if (!files->pgn) return write_failed(message, RK_BAD_INPUT, files->options->play.out);
  if (play->out) setvbuf(files->pgn, NULL, _IONBF, 0); // so no text is left over after a failure
  rk_status status = name_games(options, files, message);
  if (status == RK_OK && play->training)
    status = rk_training_open(play->training, play->overwrite, &files->training, message);
  // A pipe or a device cannot be emptied, and need not be.
  if (status == RK_OK && play->out && ftruncate(fileno(files->pgn), 0) != 0 && errno != EINVAL)
    return write_failed(message, RK_FAILURE, files->options->play.out);
  return status;
}

// The opening's own tags come first, and so count before ours.
static size_t list_tags(const GameFiles *files, size_t opening, rk_pgn_tag *tags) {
  const Options *const options = files->options;
  size_t count = 0;
  for (size_t i = label_count(options); files->openings->count > 0 && i-- > 0;)
    tags[count++] = (rk_pgn_tag){i ? options->input.tags[i - 1] : "Opening",
                                 files->openings->labels[opening * label_count(options) + i]};
  tags[count++] = (rk_pgn_tag){"Event", files->event};
  tags[count++] = (rk_pgn_tag){"Date", files->date};
  tags[count++] = (rk_pgn_tag){"White", files->player};
  tags[count++] = (rk_pgn_tag){"Black", files->player};
  return count;
}

rk_status add_game(GameFiles *files, const rk_played_game *game, rk_message *message) {
  rk_pgn_tag tags[RK_MAX_TAGS + 5];
  const size_t count = list_tags(files, game->opening, tags);
  size_t length = 0;
  do {
    if (!GROW(files->text, files->capacity, files->length + length + 1))
      return out_of_memory(message);
    length = rk_played_pgn(game, tags, count, files->text + files->length,
                           files->capacity - files->length);
  } while (files->length + length >= files->capacity);
  files->length += length;
  if (files->training) rk_training_add(files->training, game);
  return RK_OK;
}

rk_status flush_games(GameFiles *files, rk_message *message) {
  if (files->length == 0) return RK_OK;
  if (isatty(fileno(files->pgn))) clear_bar();
  const rk_status status = write_text(files->pgn, files->text, files->length, message);
  if (status != RK_OK) {
    if (files->pgn != stdout) (void)!ftruncate(fileno(files->pgn), files->flushed);
    return status;
  }
  files->flushed += (off_t)files->length;
  files->length = 0;
  return files->training ? rk_training_flush(files->training, message) : RK_OK;
}

rk_status close_game_files(GameFiles *files, rk_message *message) {
  rk_training_close(files->training);
  free(files->text);
  free(files->event);
  free(files->player);
  const bool closed = !files->pgn || files->pgn == stdout || fclose(files->pgn) == 0;
  return closed ? RK_OK : write_failed(message, RK_FAILURE, files->options->play.out);
}

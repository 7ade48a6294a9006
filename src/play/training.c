// Games of self-play as arrays for training.
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <rookery/play.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/chess/game.h"
#include "src/io/npy.h"

typedef enum {
  VERSION,
  GAME,
  PLY,
  BOARD,
  BLACK,
  CLOCK,
  PLAYED,
  Q,
  WDL,
  RESULT,
  POLICY_COUNT,
  POLICY_INDEX,
  POLICY_MOVE,
  POLICY_SHARE,
  ARRAY_COUNT,
} ArrayName;

enum { CASTLING_SET = 2 * MAN_COUNT, EN_PASSANT_SET, BOARD_SETS };

static const struct {
  const char *name;
  NpyType type;
  size_t shape[2];
} plans[ARRAY_COUNT] = {
    [VERSION] = {"version", NPY_INT64},
    [GAME] = {"game", NPY_INT64},
    [PLY] = {"ply", NPY_UINT16},
    [BOARD] = {"board", NPY_UINT64, {BOARD_SETS}},
    [BLACK] = {"black", NPY_UINT16},
    [CLOCK] = {"clock", NPY_UINT16},
    [PLAYED] = {"played", NPY_UINT16},
    [Q] = {"q", NPY_FLOAT32},
    [WDL] = {"wdl", NPY_FLOAT32, {3}},
    [RESULT] = {"result", NPY_FLOAT32},
    [POLICY_COUNT] = {"policy_count", NPY_UINT16},
    [POLICY_INDEX] = {"policy_index", NPY_UINT16},
    [POLICY_MOVE] = {"policy_move", NPY_UINT16},
    [POLICY_SHARE] = {"policy_share", NPY_FLOAT32},
};

struct rk_training {
  Npy arrays[ARRAY_COUNT];
};

typedef struct {
  char text[PATH_MAX + 32];
} Path;

static Path path_of(const char *folder, ArrayName name) {
  Path path;
  snprintf(path.text, sizeof path.text, "%s/%s.npy", folder, plans[name].name);
  return path;
}

static rk_status prepare_folder(const char *folder, bool overwrite, rk_message *message) {
  if (mkdir(folder, 0777) != 0 && errno != EEXIST)
    return failure(message, RK_BAD_INPUT, "cannot make %s: %s", folder, strerror(errno));
  for (ArrayName name = 0; !overwrite && name < ARRAY_COUNT; name++)
    if (access(path_of(folder, name).text, F_OK) == 0)
      return failure(message, RK_BAD_INPUT,
                     "%s is there already: choose another folder, or pass --overwrite",
                     path_of(folder, name).text);
  return RK_OK;
}

rk_status rk_training_open(const char *folder, bool overwrite, rk_training **training,
                           rk_message *message) {
  *training = NULL;
  rk_training *const self = calloc(1, sizeof *self);
  if (!self) return out_of_memory(message);
  rk_status status = prepare_folder(folder, overwrite, message);
  for (ArrayName name = 0; status == RK_OK && name < ARRAY_COUNT; name++)
    status = open_npy(path_of(folder, name).text, plans[name].type, plans[name].shape,
                      &self->arrays[name], message);
  if (status == RK_OK) {
    append_npy(&self->arrays[VERSION], &(int64_t){RK_TRAINING_VERSION});
    status = rk_training_flush(self, message);
  }
  if (status == RK_OK)
    *training = self;
  else
    rk_training_close(self);
  return status;
}

static void put_small(Npy *array, size_t number) { append_npy(array, &(uint16_t){number}); }

static void put_position(Npy *arrays, const Position *p) {
  uint64_t board[BOARD_SETS] = {[CASTLING_SET] = p->castling, [EN_PASSANT_SET] = p->en_passant};
  for (int set = 0; set < CASTLING_SET; set++)
    board[set] = p->side[set / MAN_COUNT] & p->men[set % MAN_COUNT];
  append_npy(&arrays[BOARD], board);
  put_small(&arrays[BLACK], p->black_to_move);
  put_small(&arrays[CLOCK], p->clock);
}

static void put_turn(Npy *arrays, const rk_turn *turn, const rk_move_share *shares) {
  uint16_t indices[RK_MAX_MOVES], moves[RK_MAX_MOVES];
  float values[RK_MAX_MOVES];
  for (size_t i = 0; i < turn->share_count; i++) {
    indices[i] = shares[i].index;
    moves[i] = shares[i].move;
    values[i] = shares[i].share;
  }
  put_small(&arrays[PLAYED], turn->move);
  append_npy(&arrays[Q], &turn->score.q);
  append_npy(&arrays[WDL], turn->score.wdl);
  put_small(&arrays[POLICY_COUNT], turn->share_count);
  append_npy_rows(&arrays[POLICY_INDEX], indices, turn->share_count);
  append_npy_rows(&arrays[POLICY_MOVE], moves, turn->share_count);
  append_npy_rows(&arrays[POLICY_SHARE], values, turn->share_count);
}

static float result_for(const rk_played_game *played, bool black) {
  if (played->outcome == RK_PLAYING) return NAN;
  return played->outcome != RK_CHECKMATE ? 0 : played->game->last.black_to_move == black ? -1 : 1;
}

void rk_training_add(rk_training *training, const rk_played_game *game) {
  Npy *const arrays = training->arrays;
  const rk_move *const moves = game->game->moves;
  const rk_move_share *shares = game->shares;
  Position position = game->game->start;
  size_t ply = 0;
  while (ply < game->game->length - game->turn_count) play_in_position(&position, moves[ply++]);
  for (const rk_turn *turn = game->turns; ply < game->game->length; turn++) {
    append_npy(&arrays[GAME], &game->number);
    put_small(&arrays[PLY], ply);
    put_position(arrays, &position);
    put_turn(arrays, turn, shares);
    append_npy(&arrays[RESULT], &(float){result_for(game, position.black_to_move)});
    shares += turn->share_count;
    play_in_position(&position, moves[ply++]);
  }
}

rk_status rk_training_flush(rk_training *training, rk_message *message) {
  // No header counts the new rows until every array has them, so a full disk leaves them in step.
  Npy *const arrays = training->arrays;
  for (ArrayName name = 0; name < ARRAY_COUNT; name++)
    if (fflush(arrays[name].file) != 0 || ferror(arrays[name].file))
      return write_failed(message, RK_FAILURE, arrays[name].path);
  rk_status status = RK_OK;
  for (ArrayName name = 0; status == RK_OK && name < ARRAY_COUNT; name++)
    status = flush_npy(&arrays[name], message);
  return status;
}

void rk_training_close(rk_training *training) {
  for (ArrayName name = 0; training && name < ARRAY_COUNT; name++)
    close_npy(&training->arrays[name]);
  free(training);
}

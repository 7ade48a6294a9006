// The environment's kernels.
#include "offload/chess/outcome.h"
#include "offload/env/encoding.h"
#include "offload/env/kernels.h"
#include "offload/platform/simt/team.h"

INLINE int64_t action_at(const void *actions, rk_action_type type, uint32_t board) {
  return type == RK_ACTIONS_INT64 ? ((const int64_t *)actions)[board]
                                  : ((const int32_t *)actions)[board];
}

void check_actions(const Device *device, const EnvState *env, uint32_t boards, const void *actions,
                   rk_action_type type) {
  TIMED_KERNEL(device);
  const uint32_t blocks = block_count(boards);
#pragma omp target teams distribute LAUNCH(device, blocks, 4) is_device_ptr(env, actions)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int i = team_thread(); i < block_length(block, boards); i += TEAM_THREADS) {
      const uint32_t board = block * BLOCK_ITEMS + i;
      if (!mask_has(env->masks + (size_t)board * MASK_WORDS, action_at(actions, type, board)))
        atomic_max_32(env->illegal, boards - board);
    }
  }
}

// One board's column of the ring.
typedef struct {
  Board *first;
  uint32_t pitch, row;
} Column;

INLINE Board *plies_ago(Column column, uint32_t plies) {
  return column.first + (size_t)((column.row - plies) % RING) * column.pitch;
}

INLINE uint64_t split_mix(uint64_t state) {
  state += 0x9e3779b97f4a7c15;
  state = (state ^ state >> 30) * 0xbf58476d1ce4e5b9;
  state = (state ^ state >> 27) * 0x94d049bb133111eb;
  return state ^ state >> 31;
}

INLINE EnvGame start_game(const EnvState *env, uint64_t seed, uint32_t board, uint32_t number,
                          Column column) {
  const uint64_t random = split_mix(split_mix(seed) + ((uint64_t)number << 32 | board));
  const uint64_t choice = env->in_order
                              ? (board + (uint64_t)number * env->boards) % env->start_count
                              : (random >> 32) * env->start_count >> 32;
  EnvStart start = env->starts[choice];
  for (uint32_t back = 0; back <= start.game.earlier; back++)
    *plies_ago(column, back) = env->start_boards[start.last - back];
  start.game.number = number;
  return start.game;
}

// Returns how often the new position has occurred before, by the rules.
INLINE uint32_t play_action(EnvGame *game, Column column, int action) {
  const Board before = *plies_ago(column, 1);
  const Move move = move_of_index(before, action);
  const Board now = play(before, move);
  *plies_ago(column, 0) = now;
  game->plies++;
  game->move_number += game->black;
  game->black = !game->black;
  game->clock = resets_clock(before, move) ? 0 : game->clock + 1;
  game->earlier += game->earlier < RING - 1;

  // For Lc0's repetition plane, any en passant square makes a position different.
  uint32_t repeats = 0;
  bool identical = false;
  for (uint32_t back = 4; back <= game->clock && back <= game->earlier; back += 2) {
    const Board earlier = *plies_ago(column, back);
    identical |= same_board(earlier, now);
    repeats += same_board(drop_illegal_en_passant(earlier), now);
  }
  game->repeated = (uint8_t)(game->repeated << 1 | identical);
  return repeats;
}

INLINE void write_packed_planes(EnvGame game, Column column, int format, rk_history fill,
                                Bitboard *planes) {
  GamePosition recent[HISTORY_SLOTS];
  for (int back = 0; back < HISTORY_SLOTS && back <= game.earlier; back++) {
    const Board board = *plies_ago(column, back);
    recent[back] =
        (GamePosition){board, back < game.earlier ? recent + back + 1 : NULL,
                       .black = game.black ^ back % 2, .repeated = game.repeated >> back & 1};
  }
  History history; // which formats 1 and 2 fill alike
  write_history(recent, 1, fill, has_repeated_flag, &history);
  pack_planes(&history, format, game.clock, planes);
}

// What a move led to.
typedef struct {
  rk_outcome outcome;
  bool done, black;
} StepResult;

// A negative `action` starts the board's first game.
INLINE StepResult advance_game(const EnvState *env, uint32_t board, int action, uint32_t row,
                               uint64_t seed, Bitboard *planes) {
  const Column column = {env->ring + board, env->pitch, row};
  StepResult result = {RK_PLAYING};
  EnvGame game = {.number = UINT32_MAX};
  uint32_t repeats = 0;
  if (action >= 0) {
    game = env->games[board];
    repeats = play_action(&game, column, action);
  }

  // A game that ends takes a second turn of this loop, which saves a copy of the move generator.
  uint64_t mask[MASK_WORDS];
  for (bool starts = action < 0;; starts = true) {
    if (starts) game = start_game(env, seed, board, game.number + 1, column);
    const Board now = *plies_ago(column, 0);
    const uint32_t moves = pack_mask(now, mask);
    if (starts) break;
    result.outcome = outcome_by_rules(now, game.clock, repeats, moves);
    result.done = result.outcome != RK_PLAYING || game.plies == env->max_plies;
    if (!result.done) break;
  }
  uint64_t *const kept = env->masks + (size_t)board * MASK_WORDS;
  for (int i = 0; i < MASK_WORDS; i++) kept[i] = mask[i];
  env->games[board] = game;
  write_packed_planes(game, column, env->encoding.input_format, env->encoding.history, planes);
  result.black = game.black;
  return result;
}

void advance_games(const Device *device, const EnvState *env, uint32_t boards, const void *actions,
                   rk_action_type type, uint32_t row, uint64_t seed, Bitboard *planes,
                   const rk_env_outputs *outputs) {
  TIMED_KERNEL(device);
  float *const reward = outputs->reward;
  bool *const done = outputs->done, *const black = outputs->black;
  uint8_t *const outcome = outputs->outcome;
  const uint32_t blocks = block_count(boards);
#pragma omp target teams distribute LAUNCH(device, blocks, 2)                                      \
    is_device_ptr(env, actions, planes, reward, done, black, outcome)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    for (int i = team_thread(); i < block_length(block, boards); i += TEAM_THREADS) {
      const uint32_t board = block * BLOCK_ITEMS + i;
      const int action = actions ? (int)action_at(actions, type, board) : -1;
      const StepResult result =
          advance_game(env, board, action, row, seed, planes + (size_t)board * INPUT_PLANES);
      reward[board] = result.outcome == RK_CHECKMATE ? 1 : 0;
      done[board] = result.done;
      black[board] = result.black;
      outcome[board] = (uint8_t)result.outcome;
    }
  }
}

INLINE void expand_board(const EnvState *env, size_t board, void *planes, void *masks) {
  const rk_plane_type type = env->encoding.plane_type;
  const unsigned thread = (unsigned)team_thread() % TEAM_THREADS; // which tells its range
  const uint64_t *const mask = env->masks + board * MASK_WORDS;
  if (env->encoding.packed_mask) {
    for (int i = team_thread(); i < MASK_WORDS; i += TEAM_THREADS)
      ((uint64_t *)masks)[board * MASK_WORDS + i] = mask[i];
  } else {
    expand_mask(mask, thread, TEAM_THREADS, (uint16_t *)masks + board * (RK_POLICY_SIZE / 2));
  }
  if (type != RK_PLANES_BITS)
    expand_planes(env->planes + board * INPUT_PLANES, type, thread, TEAM_THREADS,
                  (uint64_t *)planes + board * INPUT_PLANES * plane_bits(type));
}

void expand_outputs(const Device *device, const EnvState *env, uint32_t boards, void *planes,
                    void *masks) {
  TIMED_KERNEL(device);
  enum { BOARDS = 4 }; // a team's
  const uint32_t blocks = (boards + BOARDS - 1) / BOARDS;
#pragma omp target teams distribute LAUNCH(device, blocks, 4) is_device_ptr(env, planes, masks)
  for (uint32_t block = 0; block < blocks; block++) {
#pragma omp parallel num_threads(WHOLE_TEAM)
    {
      const EnvState own = *env; // which the stores then cannot change
      for (uint32_t board = block * BOARDS; board < (block + 1) * BOARDS && board < boards; board++)
        expand_board(&own, board, planes, masks);
    }
  }
}

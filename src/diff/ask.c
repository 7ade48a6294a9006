#include "src/diff/ask.h"

#include "src/chess/game.h"
#include "src/core/array.h"
#include "src/core/backend.h"
#include "src/core/network.h"
#include "src/diff/endgames.h"

static void add_whole(Answers *answers, Quantity quantity, uint32_t key, uint64_t whole) {
  add_value(answers, (Value){quantity, key, .whole = whole});
}

static void add_real(Answers *answers, Quantity quantity, uint32_t key, float real) {
  add_value(answers, (Value){quantity, key, .real = real});
}

// A position's moves in order, each as move << 16 | its place in the list that it came from. A
// list that is too long for chess is cut, and then has a move that is extra.
typedef struct {
  uint32_t items[RK_MAX_MOVES + 1];
  size_t count;
} Order;

static void insert_move(Order *order, rk_move move) {
  const uint32_t item = (uint32_t)move << 16 | order->count;
  size_t at = order->count++;
  for (; at > 0 && order->items[at - 1] > item; at--) order->items[at] = order->items[at - 1];
  order->items[at] = item;
}

static void order_list(rk_move_list list, Order *order) {
  order->count = 0;
  for (size_t i = 0; i < list.count && i < LENGTH(order->items); i++)
    insert_move(order, list.moves[i]);
}

static void add_moves(Answers *answers, const Order *order) {
  for (size_t i = 0, end = 0; i < order->count; i = end) {
    while (end < order->count && order->items[end] >> 16 == order->items[i] >> 16) end++;
    add_whole(answers, QUANTITY_MOVE, order->items[i] >> 16, end - i);
  }
}

static rk_status ask_moves(rk_backend *backend, Games games, Answers *answers,
                           rk_message *message) {
  rk_move_list *const lists = calloc(games.count + 1, sizeof *lists);
  const rk_status status =
      lists ? rk_legal_moves(backend, game_list(games), games.count, lists, message)
            : out_of_memory(message);
  for (size_t i = 0; status == RK_OK && i < games.count; i++) {
    Order order;
    order_list(lists[i], &order);
    add_moves(answers, &order);
    end_position(answers);
  }
  free(lists);
  return status;
}

static void add_result(Answers *answers, rk_move move, const Position *p) {
  const uint64_t sets[RESULT_SETS] = {p->side[0],   p->side[1],   p->pieces[0], p->pieces[1],
                                      p->pieces[2], p->pieces[3], p->pieces[4], p->pieces[5],
                                      p->castling,  p->en_passant};
  for (uint32_t i = 0; i < RESULT_SETS; i++)
    add_whole(answers, QUANTITY_RESULT, (uint32_t)move << 4 | i, sets[i]);
}

// Plays all the moves of `listed`, which has the backend's own lists, in one call.
static rk_status play_listed(rk_backend *backend, Games games, const Answers *listed,
                             Answers *answers, rk_message *message) {
  const size_t count = listed->value_count;
  const rk_game **const parents = (const rk_game **)calloc(count + 1, sizeof *parents);
  rk_move *const moves = calloc(count + 1, sizeof *moves);
  Position *const results = calloc(count + 1, sizeof *results);
  rk_status status =
      parents && moves && results && !listed->failed ? RK_OK : out_of_memory(message);
  for (size_t i = 0, at = 0; status == RK_OK && i < listed->count; i++) {
    for (; at < listed->ends[i]; at++) {
      parents[at] = games.games[i];
      moves[at] = (rk_move)listed->values[at].key;
    }
  }
  if (status == RK_OK)
    status = backend->operations->play(backend, parents, moves, count, results, message);
  for (size_t i = 0, at = 0; status == RK_OK && i < listed->count; i++) {
    for (size_t j = at; j < listed->ends[i]; j++) add_value(answers, listed->values[j]);
    for (; at < listed->ends[i]; at++) add_result(answers, moves[at], &results[at]);
    end_position(answers);
  }
  free((void *)parents);
  free(moves);
  free(results);
  return status;
}

static rk_status ask_play(rk_backend *backend, Games games, Answers *answers, rk_message *message) {
  Answers listed = {0};
  rk_status status = ask_moves(backend, games, &listed, message);
  if (status == RK_OK) status = play_listed(backend, games, &listed, answers, message);
  free_answers(&listed);
  return status;
}

static rk_status ask_perft(rk_backend *backend, const Question *question, Games games,
                           Answers *answers, rk_message *message) {
  const uint32_t columns = question->work == WORK_STATS ? RK_STAT_COUNT : 1;
  rk_count *const counts = calloc(games.count * columns + 1, sizeof *counts);
  if (!counts) return out_of_memory(message);
  const rk_status status = (columns == 1 ? rk_perft : rk_perft_stats)(
      backend, game_list(games), games.count, &question->perft, counts, message);
  for (size_t i = 0; status == RK_OK && i < games.count; i++) {
    const rk_count *const row = counts + i * columns;
    for (uint32_t j = 0; j < columns; j++) add_whole(answers, QUANTITY_COUNT, j, row[j].low);
    for (uint32_t j = 0; j < columns; j++)
      if (row[j].high) add_whole(answers, QUANTITY_COUNT_HIGH, j, row[j].high);
    end_position(answers);
  }
  free(counts);
  return status;
}

static rk_status ask_unique(rk_backend *backend, rk_perft_options options, Games games,
                            Answers *answers, rk_message *message) {
  if (backend->reference) options.memory = 0; // a tight budget tests only the kernels
  for (size_t i = 0; i < games.count; i++) {
    uint64_t positions[RK_MAX_DEPTH + 1];
    const rk_status status = rk_unique(backend, games.games[i], &options, positions, message);
    if (status != RK_OK) return status;
    for (int ply = 0; ply <= options.depth; ply++)
      add_whole(answers, QUANTITY_DISTINCT, ply, positions[ply]);
    end_position(answers);
  }
  return RK_OK;
}

// A work unit of each game, in which the side to move has left its lowest square and the other has
// not: its nodes, and its distinct positions two plies from the end.
static rk_status ask_unit(rk_backend *backend, rk_perft_options options, Games games,
                          Answers *answers, rk_message *message) {
  const rk_perft_options shallower = {options.depth > 2 ? options.depth - 2 : 0};
  for (size_t i = 0; i < games.count; i++) {
    const Position *const root = &games.games[i]->last;
    const uint64_t ours = root->side[root->black_to_move],
                   theirs = root->side[!root->black_to_move];
    Unit unit = {0};
    unit.unheld[root->black_to_move] = ours & -ours;
    unit.held[!root->black_to_move] = theirs & -theirs;
    uint64_t positions[RK_MAX_DEPTH + 1] = {0};
    rk_count nodes = {0};
    rk_status status = backend->operations->unique(backend, games.games[i], &shallower, &unit,
                                                   false, positions, message);
    unit.below = plies_below_units(1);
    if (status == RK_OK && options.depth > unit.below)
      status = backend->operations->perft_unit(backend, game_list(games) + i, 1, &options, &unit,
                                               false, 1, &nodes, message);
    if (status != RK_OK) return status;
    add_whole(answers, QUANTITY_COUNT, RK_STAT_NODES, nodes.low);
    for (int ply = 0; ply <= shallower.depth; ply++)
      add_whole(answers, QUANTITY_DISTINCT, ply, positions[ply]);
    end_position(answers);
  }
  return RK_OK;
}

static void add_policy(Answers *answers, const rk_evaluation *evaluation, const Order *order,
                       Quantity quantity) {
  for (size_t i = 0; i < order->count; i++) {
    const rk_policy_entry entry = evaluation->policy[order->items[i] & 0xffff];
    if (quantity == QUANTITY_INDEX)
      add_whole(answers, quantity, entry.move, entry.index);
    else
      add_real(answers, quantity, entry.move,
               quantity == QUANTITY_LOGIT ? entry.logit : entry.probability);
  }
}

void add_heads(Answers *answers, const rk_evaluation *evaluation) {
  Order order;
  order.count = 0;
  for (size_t i = 0; i < evaluation->move_count && i < LENGTH(order.items); i++)
    insert_move(&order, evaluation->policy[i].move);
  add_moves(answers, &order);
  add_policy(answers, evaluation, &order, QUANTITY_INDEX);
  add_real(answers, QUANTITY_Q, 0, evaluation->q);
  for (uint32_t i = 0; i < 3; i++) add_real(answers, QUANTITY_WDL, i, evaluation->wdl[i]);
  add_real(answers, QUANTITY_MOVES_LEFT, 0, evaluation->moves_left);
  add_policy(answers, evaluation, &order, QUANTITY_PROBABILITY);
  add_policy(answers, evaluation, &order, QUANTITY_LOGIT);
}

static rk_status ask_network(Side side, const Question *question, Games games, Answers *answers,
                             rk_message *message) {
  const uint32_t stride = question->embedding_stride, channels = question->net->input.outputs;
  rk_evaluation *const results = calloc(games.count + 1, sizeof *results);
  if (!results) return out_of_memory(message);
  rk_evaluator *evaluator;
  rk_status status = rk_evaluator_open(
      side.backend, question->net,
      &(rk_eval_options){side.precision, question->history, stride > 0}, &evaluator, message);
  if (status == RK_OK)
    status = side.backend->operations->evaluate(evaluator, game_list(games), games.count, results,
                                                message);
  for (size_t i = 0; status == RK_OK && i < games.count; i++) {
    for (uint32_t j = 0; stride > 0 && j < 64 * channels; j += stride)
      add_real(answers, QUANTITY_EMBEDDING, j / channels << 16 | j % channels,
               results[i].embedding[j]);
    if (!question->body_only) add_heads(answers, &results[i]);
    end_position(answers);
  }
  rk_evaluator_close(evaluator);
  free(results);
  return status;
}

rk_status ask(Side side, const Question *question, Games games, Answers *answers,
              rk_message *message) {
  clear_answers(answers);
  rk_status status;
  switch (question->work) {
  case WORK_MOVES: status = ask_moves(side.backend, games, answers, message); break;
  case WORK_PLAY: status = ask_play(side.backend, games, answers, message); break;
  case WORK_UNIQUE:
    status = ask_unique(side.backend, question->perft, games, answers, message);
    break;
  case WORK_UNIT: status = ask_unit(side.backend, question->perft, games, answers, message); break;
  case WORK_NETWORK: status = ask_network(side, question, games, answers, message); break;
  case WORK_SEARCH:
    status = ask_search(side.backend, &question->search, games, answers, message);
    break;
  case WORK_ENDGAMES:
    status = ask_endgames(side.backend, question->table, games, answers, message);
    break;
  case WORK_ENV: status = ask_env(side.backend, &question->env, games, answers, message); break;
  default: status = ask_perft(side.backend, question, games, answers, message);
  }
  return status == RK_OK && answers->failed ? out_of_memory(message) : status;
}

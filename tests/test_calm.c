// The two-ply shortcut of offload/perft/calm.h: against plain make-and-count on millions of seeded
// positions, and each of its rules against the reference on positions that use it.
#include "offload/chess/convert.h"
#include "offload/perft/leaf.h"
#include "src/chess/game.h"
#include "src/diff/placement.h"
#include "tests/support.h"

enum { PLACEMENTS = 100000, POSITIONS_PER_RULE = 500, KERNEL_GAMES = 3000, CROWDED_GAMES = 40 };

// Leaves the position's queued moves in `shared`.
static int count_by_shortcut(Board b, LeafShared *shared) {
  start_again(shared, NULL);
  classify_position(shared, 0, b);
  count_queues(shared, shared->queues.lengths);
  return (int)shared->leaves[0];
}

static int count_plainly(Board b) {
  uint16_t moves[MAX_MOVES];
  int leaves = 0;
  for (int i = list_moves(b, moves); i-- > 0;) leaves += count_moves(play(b, moves[i]));
  return leaves;
}

static rk_game *game_of(Board b) {
  Position position = position_of(b, false);
  position.move_number = 1;
  rk_game *game = NULL;
  assert_ok(new_game(&position, true, &game, &message));
  return game;
}

// A placement that is aimed at one kind of rule, with a few more pieces close to the kings.
static Board draw_board(Random *random) {
  static const GameKinds kinds[] = {GAMES_PLACED, GAMES_PLACED,     GAMES_CASTLING,  GAMES_CASTLING,
                                    GAMES_PINS,   GAMES_EN_PASSANT, GAMES_PROMOTION, GAMES_ENDINGS};
  Position position = random_placement(random, kinds[random_below(random, LENGTH(kinds))]);
  for (int more = random_below(random, 6); more > 0; more--) {
    const Bitboard king = position.pieces[PIECE_KING] & position.side[random_below(random, 2)];
    const Bitboard free = near_squares(KING, only_bit(king)) &
                          ~(position.side[0] | position.side[1] | position.en_passant);
    Bitboard square = 0;
    while (free && !square) square = free & bit(random_below(random, 64));
    Position crowded = position;
    crowded.side[random_below(random, 2)] |= square;
    crowded.pieces[random_below(random, PIECE_KING)] |= square;
    if (validate_position(&crowded)) position = crowded;
  }
  return board_of(&position);
}

typedef struct {
  size_t positions, moves, played;
} Totals;

static void check_children(Board parent, Totals *totals) {
  static LeafShared shared;
  uint16_t moves[MAX_MOVES];
  for (int i = list_moves(parent, moves); i-- > 0;) {
    const Board b = play(parent, moves[i]);
    if (count_by_shortcut(b, &shared) != count_plainly(b)) fail_msg("%s", game_text(game_of(b)));
    totals->positions++;
    totals->moves += count_moves(b);
    totals->played += shared.queues.lengths[LOUD_MOVES];
  }
}

TEST(the_shortcut_is_exact) {
  Totals placed = {0}, played = {0};
  Random random = {11};
  for (int i = 0; i < PLACEMENTS; i++) check_children(draw_board(&random), &placed);
  Games games;
  assert_ok(random_games(11, GAMES_PLAYED | GAMES_CHESS960, PLACEMENTS / 10, &games, &message));
  for (size_t i = 0; i < games.count; i++) check_children(board_of(&games.games[i]->last), &played);
  free_games(games);
  assert_true(placed.positions + played.positions > 2000000);
  assert_true(played.played < played.moves / 10);
}

// What a move that is not played may do. Each of these has a rule of its own in the shortcut.
// clang-format off
#define RULES(RULE)                                                                                \
  RULE(CAPTURES_PAWN) RULE(CAPTURES_PIECE) RULE(CAPTURES_PROMOTING_PAWN)                           \
  RULE(CAPTURES_BESIDE_KING) RULE(CAPTURES_ATTACKING_PAWN) RULE(CAPTURES_BLOCKED_PAWN)             \
  RULE(MOVES_WITHIN_DOUBLE_PUSH) RULE(SLIDES_ALONG_RAY) RULE(PAWN_MOVES_ALONG_FILE)                \
  RULE(PAWN_MOVES_ALONG_DIAGONAL) RULE(ALLOWS_EN_PASSANT) RULE(CHANGES_PROMOTIONS)                 \
  RULE(TAKES_KING_STEP) RULE(GIVES_KING_STEP) RULE(PAWN_CHANGES_KING_STEPS)                        \
  RULE(PREVENTS_CASTLING) RULE(ALLOWS_CASTLING) RULE(CHANGES_CHESS960_CASTLING) RULE(CASTLES)      \
  RULE(CASTLES_IN_CHESS960) RULE(SLIDER_CHECKS) RULE(KNIGHT_CHECKS) RULE(CHECKS_DESPITE_PIN)       \
  RULE(MAKES_PIN) RULE(RELEASES_PIN) RULE(PINNER_STAYS) RULE(PROMOTES_ALIKE) RULE(QUEEN_HAS_16)
// clang-format on
#define AS_ENUMERATOR(name) name,
#define AS_TEXT(name) #name,
enum { RULES(AS_ENUMERATOR) RULE_COUNT };
static const char *const rule_names[] = {RULES(AS_TEXT)};

// The replies to a move, by kind.
typedef struct {
  int king_steps, castlings, promotions;
  Bitboard pinned;
} Replies;

static void add_replies(void *context, MoveSet set) {
  Replies *const replies = context;
  const int count = count_bits(set.targets);
  if (set.kind == KING) *(set.special ? &replies->castlings : &replies->king_steps) += count;
  if (set.step && set.rare) replies->promotions += count;
}

static Replies find_replies(Board next) {
  Replies replies = {.pinned = flip(find_legal_masks(next, our_king(next)).pinned)};
  generate(next, add_replies, &replies);
  return replies;
}

// Whether a slider of theirs attacks the origin along the line of the move.
static bool is_along_ray(Board b, Square from, Square to) {
  const Bitboard line = beyond(from, to) | beyond(to, from) | bit(to);
  return line & aligned_sliders(b, from, attackers(b, from, all_pieces(b)));
}

static void mark_rules(Board b, Move move, bool used[RULE_COUNT]) {
  const Square from = move_from(move), to = move_to(move), king = their_king(b);
  const PieceKind kind = kind_at(b, from);
  if (is_castling(move)) {
    used[from == 4 ? CASTLES : CASTLES_IN_CHESS960] = true;
    return;
  }
  used[PROMOTES_ALIKE] |= is_promotion(b, move);
  if (is_promotion(b, move)) return;

  const Board next = play(b, move);
  const Replies before = find_replies(flip_board(b)), after = find_replies(next);
  if (in_check(next)) {
    used[kind == KNIGHT ? KNIGHT_CHECKS : SLIDER_CHECKS] = true;
    used[CHECKS_DESPITE_PIN] |= after.pinned != 0;
    return;
  }
  const Bitboard their_pawns = pawns(b) & ~b.ours, victim = their_pieces(b) & bit(to);
  used[victim & their_pawns ? CAPTURES_PAWN : CAPTURES_PIECE] |= victim != 0;
  used[CAPTURES_PROMOTING_PAWN] |= (victim & their_pawns & RANK(2)) != 0;
  used[CAPTURES_BESIDE_KING] |= (victim & king_attacks(king)) != 0;
  used[CAPTURES_ATTACKING_PAWN] |= (victim & their_pawns & pawn_attacks(from)) != 0;
  used[CAPTURES_BLOCKED_PAWN] |= victim & their_pawns && to == from + 8;
  used[MOVES_WITHIN_DOUBLE_PUSH] |=
      to == (from ^ 8) && to / 16 == 2 && has(their_pawns, 48 + to % 8);
  if (is_along_ray(b, from, to))
    used[kind != PAWN ? SLIDES_ALONG_RAY
         : victim     ? PAWN_MOVES_ALONG_DIAGONAL
                      : PAWN_MOVES_ALONG_FILE] = true;
  used[ALLOWS_EN_PASSANT] |= en_passant_square(next) != 0;
  used[CHANGES_PROMOTIONS] |= after.promotions != before.promotions;

  used[TAKES_KING_STEP] |= after.king_steps < before.king_steps;
  used[GIVES_KING_STEP] |= after.king_steps > before.king_steps;
  used[PAWN_CHANGES_KING_STEPS] |= kind == PAWN && after.king_steps != before.king_steps;
  used[PREVENTS_CASTLING] |= after.castlings < before.castlings;
  used[ALLOWS_CASTLING] |= after.castlings > before.castlings;
  used[CHANGES_CHESS960_CASTLING] |= king != 60 && after.castlings != before.castlings;

  used[MAKES_PIN] |= (after.pinned & ~before.pinned) != 0;
  used[RELEASES_PIN] |= (before.pinned & ~after.pinned) != 0;
  used[PINNER_STAYS] |= (between(king, from) & between(king, to) & after.pinned) != 0;
}

static void find_rules(Board b, const MoveQueues *queues, bool used[RULE_COUNT]) {
  uint16_t moves[MAX_MOVES];
  int unplayed[64] = {0};
  for (int i = list_moves(b, moves); i-- > 0;) {
    bool loud = false;
    for (uint32_t j = 0; j < queues->lengths[LOUD_MOVES]; j++)
      loud |= (uint16_t)queues->items[item_index(LOUD_MOVES, j)] == moves[i];
    if (loud) continue;
    mark_rules(b, moves[i], used);
    if (!in_check(play(b, moves[i]))) used[QUEEN_HAS_16] |= ++unplayed[move_from(moves[i])] == 16;
  }
}

TEST(each_rule_agrees_with_the_reference) {
  static LeafShared shared;
  int checked[RULE_COUNT] = {0};
  Random random = {13};
  for (int draws = 0, rarest = 0; checked[rarest] < POSITIONS_PER_RULE; draws++) {
    if (draws > 1000 * POSITIONS_PER_RULE) fail_msg("too few positions for %s", rule_names[rarest]);
    const Board b = draw_board(&random);
    const int leaves = count_by_shortcut(b, &shared);
    bool used[RULE_COUNT] = {0}, wanted = false;
    find_rules(b, &shared.queues, used);
    for (int rule = 0; rule < RULE_COUNT; rule++)
      wanted |= used[rule] && checked[rule] < POSITIONS_PER_RULE;
    if (!wanted) continue;

    rk_game *const game = game_of(b);
    rk_count nodes;
    assert_ok(
        rk_perft(ref, (const rk_game *[]){game}, 1, &(rk_perft_options){2}, &nodes, &message));
    if (nodes.low != (uint64_t)leaves) fail_msg("%s", game_text(game));
    rk_game_free(game);
    for (int rule = 0; rule < RULE_COUNT; rule++) checked[rule] += used[rule];
    for (int rule = 0; rule < RULE_COUNT; rule++)
      if (checked[rule] < checked[rarest]) rarest = rule;
  }
}

// The kernel takes the shortcut at depth 3.
static void check_kernel(const rk_game *const *games, size_t count) {
  FOR_KERNEL_BACKENDS (backend) {
    static rk_count nodes[KERNEL_GAMES];
    assert_ok(rk_perft(backend, games, count, &(rk_perft_options){3}, nodes, &message));
    for (size_t i = 0; i < count; i++) {
      const Board parent = board_of(&games[i]->last);
      uint16_t moves[MAX_MOVES];
      uint64_t expected = 0;
      for (int j = list_moves(parent, moves); j-- > 0;)
        expected += count_plainly(play(parent, moves[j]));
      if (nodes[i].low != expected)
        fail_msg("%s: %s", rk_backend_name(backend), game_text(games[i]));
    }
  }
}

TEST(the_kernel_agrees_with_plain_counting) {
  Games games;
  assert_ok(random_games(12, GAMES_ALL, KERNEL_GAMES, &games, &message));
  check_kernel(game_list(games), games.count);
  free_games(games);
}

// Whether a block of positions like the children of `parent` has too many moves of `kind`.
static bool overflows(Board parent, QueueKind kind) {
  static LeafShared shared;
  uint16_t moves[MAX_MOVES];
  const int count = list_moves(parent, moves);
  uint32_t lengths[QUEUE_KINDS] = {0};
  for (int i = 0; i < count; i++) {
    count_by_shortcut(play(parent, moves[i]), &shared);
    lengths[kind] += shared.queues.lengths[kind] * BLOCK_ITEMS / count;
  }
  return !queues_fit(lengths);
}

TEST(the_kernel_survives_the_overflow_of_each_queue) {
  Random random = {14};
  for (QueueKind kind = 0; kind < QUEUE_KINDS; kind++) {
    rk_game *games[CROWDED_GAMES];
    for (int found = 0; found < CROWDED_GAMES;) {
      const Board b = draw_board(&random);
      if (overflows(b, kind)) games[found++] = game_of(b);
    }
    check_kernel((const rk_game *const *)games, CROWDED_GAMES);
    for (int i = 0; i < CROWDED_GAMES; i++) rk_game_free(games[i]);
  }
}

int calm_tests(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_shortcut_is_exact),
      cmocka_unit_test(each_rule_agrees_with_the_reference),
      cmocka_unit_test(the_kernel_agrees_with_plain_counting),
      cmocka_unit_test(the_kernel_survives_the_overflow_of_each_queue)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// rookery match
#include <inttypes.h>
#include <math.h>
#include <rookery/play.h>
#include <stdio.h>

#include "src/cli/common/backends.h"
#include "src/cli/common/report.h"
#include "src/cli/common/results.h"
#include "src/cli/common/search_options.h"
#include "src/cli/match/games.h"
#include "src/core/array.h"
#include "src/core/message.h"

static rk_status keep_opening(const rk_played_game *played, void *context, rk_message *message) {
  Openings *const openings = context;
  if (!GROW(openings->games, openings->capacity, openings->count + 1))
    return out_of_memory(message);
  const rk_status status = rk_game_copy(played->game, &openings->games[openings->count], message);
  openings->count += status == RK_OK;
  return status;
}

// Each is a short game of self-play, whose moves are drawn from the first player's policy.
static rk_status draw_openings(const MatchOptions *options, rk_backend *backend, const rk_net *net,
                               Openings *openings, rk_message *message) {
  const rk_search_options *const first = &options->players[0].search;
  const rk_selfplay_options play = {{first->precision, first->history, first->memory, .nodes = 1},
                                    options->pairs,
                                    .seed = options->seed,
                                    .temperature = 1,
                                    .temperature_plies = options->random_plies,
                                    .max_plies = options->random_plies,
                                    .chess960 = options->format.chess960};
  rk_selfplay *selfplay;
  rk_selfplay_totals totals;
  rk_status status = rk_selfplay_open(&backend, 1, net, &play, &selfplay, message);
  if (status == RK_OK)
    status = rk_selfplay_run(selfplay, keep_opening, NULL, openings, &totals, message);
  rk_selfplay_close(selfplay);
  return status;
}

static rk_status open_player(const MatchOptions *options, rk_backend *backend, Player *player,
                             rk_message *message) {
  enum { USUAL_GAMES = 4096 };
  rk_search_options search = player->options->search;
  if (search.trees == 0) search.trees = USUAL_GAMES;
  if (search.trees > 2 * options->pairs) search.trees = 2 * options->pairs;
  rk_status status = rk_search_open(backend, player->net, &search, &player->search, message);
  if (status == RK_OK)
    status = rk_search_configure(player->search, PLAYING_SETTINGS ",claim-fifty=1", message);
  return status == RK_OK ? rk_search_configure(player->search, player->options->settings, message)
                         : status;
}

static void note_short_searches(const Player players[2]) {
  uint64_t by_nodes = 0, by_steps = 0;
  for (int i = 0; i < 2; i++)
    *(players[i].options->steps > 0 ? &by_steps : &by_nodes) += players[i].full_trees;
  note_full_trees(by_nodes);
  if (by_steps > 0)
    note("warning: full trees stopped %" PRIu64
         " of the searches short of --steps: raise --nodes, which sizes them, or else --memory",
         by_steps);
}

static json_t *finite_or_null(double number) {
  return isfinite(number) ? json_real(number) : json_null();
}

static json_t *player_json(const Player *player) {
  return json_pack("{sI sI sI sf}", "searches", (json_int_t)player->searches, "nodes",
                   (json_int_t)player->nodes, "evaluations", (json_int_t)player->evaluations,
                   "seconds", player->seconds);
}

static void print_as_json(const MatchScore *s, const Player players[2], const rk_backend *backend) {
  const Estimate estimate = estimate_of(s);
  print_json(json_pack(
      "{sI sI sI sI s[IIIII] sf so so so s[oo] ss}", "wins", (json_int_t)s->games[2], "draws",
      (json_int_t)s->games[1], "losses", (json_int_t)s->games[0], "unfinished",
      (json_int_t)s->unfinished, "pairs", (json_int_t)s->pairs[0], (json_int_t)s->pairs[1],
      (json_int_t)s->pairs[2], (json_int_t)s->pairs[3], (json_int_t)s->pairs[4], "score",
      estimate.score, "score_error", finite_or_null(estimate.score_error), "elo",
      finite_or_null(estimate.elo), "elo_error", finite_or_null(estimate.elo_error), "players",
      player_json(&players[0]), player_json(&players[1]), "backend", rk_backend_name(backend)));
}

static void print_as_text(const MatchScore *s, const Player players[2]) {
  for (int i = 0; i < 2; i++)
    note("%s player: %.0f nodes and %.0f evaluations a move, %.3f s in all", i ? "second" : "first",
         (double)players[i].nodes / (double)players[i].searches,
         (double)players[i].evaluations / (double)players[i].searches, players[i].seconds);
  const Estimate estimate = estimate_of(s);
  printf("The first player won %" PRIu64 ", drew %" PRIu64 " and lost %" PRIu64 "\n", s->games[2],
         s->games[1], s->games[0]);
  printf("Score: %.1f%%", 100 * estimate.score);
  if (isfinite(estimate.score_error)) printf(" +- %.1f", 100 * estimate.score_error);
  if (isfinite(estimate.elo_error))
    printf("\nElo: %+.0f +- %.0f\n", estimate.elo, estimate.elo_error);
  else
    printf("\nElo: no estimate from so few games, or so uneven a result\n");
}

static int match_main(CommandLine *line) {
  const MatchOptions options = read_match_options(line);
  Player players[2] = {{&options.players[0]}, {&options.players[1]}};
  Openings openings = {0};
  MatchScore score = {0};
  rk_backend *backend = NULL;
  rk_message message;
  rk_status status = RK_OK;
  if (options.openings.path)
    status = read_openings(&options.openings, options.format.chess960, options.pairs, &openings,
                           &message);
  if (status == RK_OK && options.openings.path && openings.count < options.pairs)
    note("warning: with only %zu openings, games repeat, and the error will be too small",
         openings.count);
  for (int i = 0; status == RK_OK && i < 2; i++)
    status = load_net(&options.players[i].net, &players[i].net, &message);
  if (status == RK_OK) status = open_backend(&options.backend, &backend, &message);
  if (status == RK_OK && !options.openings.path)
    status = draw_openings(&options, backend, players[0].net, &openings, &message);
  for (int i = 0; status == RK_OK && i < 2; i++)
    status = open_player(&options, backend, &players[i], &message);
  if (status == RK_OK) status = play_match(&options, &openings, players, &score, &message);
  if (status == RK_OK) {
    note_short_searches(players);
    if (options.format.json)
      print_as_json(&score, players, backend);
    else
      print_as_text(&score, players);
  }
  for (int i = 0; i < 2; i++) rk_search_close(players[i].search), rk_net_free(players[i].net);
  rk_backend_close(backend);
  free_openings(&openings);
  return finish(status, &message);
}

const Command match_command = {"match", "Play two networks or search settings against each other",
                               NO_ARGUMENT, match_main};

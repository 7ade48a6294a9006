#include "src/diff/features.h"

#include "offload/chess/convert.h"
#include "offload/chess/generate.h"
#include "src/chess/fen.h"

const char *rk_feature_name(int feature) {
  static const char *const names[FEATURE_COUNT] = {
      "check",      "double_check",       "mate",     "stalemate",         "pin",
      "en_passant", "illegal_en_passant", "castling", "chess960_castling", "illegal_castling",
      "promotion",  "100_moves"};
  return (unsigned)feature < FEATURE_COUNT ? names[feature] : "";
}

typedef struct {
  int moves;
  Bitboard promotions, rooks;
} Survey;

INLINE void survey_set(void *context, MoveSet set) {
  Survey *const survey = context;
  survey->moves += count_bits(set.targets);
  if (set.step) survey->promotions |= set.targets & RANK(8);
  if (set.kind == KING && set.special) survey->rooks |= set.targets;
}

static void count_board(Board b, size_t counts[FEATURE_COUNT]) {
  Survey survey = {0};
  generate(b, survey_set, &survey);
  const Square king = our_king(b);
  const Bitboard checkers = attackers(b, king, all_men(b));
  const Bitboard ready = beside(en_passant_mark(b) >> 8) & pawns(b) & b.ours;
  const Bitboard capturers = en_passant_capturers(b, king);
  bool unusual = false;
  for (Bitboard rest = survey.rooks; rest;) unusual |= !is_usual_castling(king, take_bit(&rest));

  counts[FEATURE_CHECK] += checkers != 0;
  counts[FEATURE_DOUBLE_CHECK] += several(checkers);
  counts[checkers ? FEATURE_MATE : FEATURE_STALEMATE] += survey.moves == 0;
  counts[FEATURE_PIN] += find_duties(b, king).pinned != 0;
  counts[FEATURE_EN_PASSANT] += capturers != 0;
  counts[FEATURE_ILLEGAL_EN_PASSANT] += capturers != ready;
  counts[FEATURE_CASTLING] += survey.rooks != 0;
  counts[FEATURE_CHESS960_CASTLING] += unusual;
  counts[FEATURE_ILLEGAL_CASTLING] +=
      survey.rooks != unblocked_rooks(king, castling_rooks(b) & RANK(1), all_men(b));
  counts[FEATURE_PROMOTION] += survey.promotions != 0;
  counts[FEATURE_CROWDED] += survey.moves >= 100;
}

void count_features(Games games, size_t counts[FEATURE_COUNT]) {
  for (size_t i = 0; i < games.count; i++) count_board(board_of(&games.games[i]->last), counts);
}

#include "src/search/settings.h"

#include <locale.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>

#include "src/core/array.h"
#include "src/core/message.h"

typedef struct {
  const char *name;
  size_t offset;
  bool whole; // otherwise it is stored as a fixed-point number
  double usual, least, most;
} Setting;

#define FRACTION(name, field, ...) {name, offsetof(SearchSettings, field), false, __VA_ARGS__}
#define WHOLE(name, field, ...) {name, offsetof(SearchSettings, field), true, __VA_ARGS__}

// The limits keep a PUCT score above 0: see SCORE_ZERO in offload/search/puct.h.
static const Setting table[] = {
    FRACTION("cpuct-growth", parameters.cpuct_growth, 2.5, 0, 10),
    FRACTION("fpu-reduction", parameters.fpu_reduction, 84.0 / 256, 0, 1),
    FRACTION("virtual-loss", parameters.virtual_loss, 0.25, 0, 1),
    FRACTION("subtree-growth", parameters.subtree_growth, 3, 0, 100),
    FRACTION("choice-weighting", choice_weighting, 0, 0, 64),
    FRACTION("step-growth", step_growth, 1.0 / 32, 0, 1),
    FRACTION("unlimited-step-growth", unlimited_step_growth, 1, 0, 1),
    WHOLE("playouts-per-leaf", playouts_per_leaf, 3, 1, MAX_PLAYOUTS_PER_LEAF),
    WHOLE("transpositions", parameters.transpositions, 1, 0, 1),
    WHOLE("twofold", parameters.twofold, 1, 0, 1),
    WHOLE("draw-bounds", parameters.draw_bounds, 1, 0, 1),
    FRACTION("moves-left-effect", parameters.moves_left_effect, 1.0 / 32, 0, 0.25),
    FRACTION("moves-left-threshold", parameters.moves_left_threshold, 0.8, 0, 0.99),
    WHOLE("claim-fifty", claim_fifty, 0, 0, 1),
    WHOLE("gumbel", gumbel, 0, 0, MAX_CANDIDATES),
};

static void store(const Setting *setting, double value, SearchSettings *settings) {
  const uint32_t stored = (uint32_t)lround(setting->whole ? value : value * SEARCH_ONE);
  memcpy((char *)settings + setting->offset, &stored, sizeof stored);
}

SearchSettings default_search_settings(void) {
  SearchSettings settings = {0};
  for (size_t i = 0; i < LENGTH(table); i++) store(&table[i], table[i].usual, &settings);
  return settings;
}

static rk_status refuse_name(const char *name, size_t length, rk_message *message) {
  set_message(message, "\"%s\" is not a setting of the search; those are",
              excerpt(name, length).text);
  for (size_t i = 0; i < LENGTH(table); i++)
    set_message(message, "%s%s %s", message->text, i > 0 ? "," : "", table[i].name);
  return RK_BAD_INPUT;
}

#define BLANKS " \t\r\n"

// Reads one "name=value", and moves `*text` past it. The decimal point is that of `locale`.
static rk_status read_setting(const char **text, locale_t locale, SearchSettings *settings,
                              rk_message *message) {
  const char *const name = *text;
  const size_t length = strcspn(name, "=," BLANKS);
  const Setting *setting = table;
  while (strlen(setting->name) != length || strncmp(setting->name, name, length) != 0)
    if (++setting == table + LENGTH(table)) return refuse_name(name, length, message);
  const char *const equals = name + length + strspn(name + length, BLANKS);
  char *end = NULL;
  const double value = *equals == '=' ? strtod_l(equals + 1, &end, locale) : NAN;
  if (!(value >= setting->least && value <= setting->most) || end == equals + 1 ||
      !strchr("," BLANKS, *end) || (setting->whole && value != floor(value)))
    return failure(message, RK_BAD_INPUT, "write %s=N, where N is a %snumber from %g to %g",
                   setting->name, setting->whole ? "whole " : "", setting->least, setting->most);
  store(setting, value, settings);
  *text = end;
  return RK_OK;
}

rk_status read_search_settings(const char *text, SearchSettings *settings, rk_message *message) {
  const locale_t locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  if (!locale) return out_of_memory(message);
  SearchSettings changed = *settings;
  rk_status status = RK_OK;
  while (status == RK_OK && *(text += strspn(text, "," BLANKS)))
    status = read_setting(&text, locale, &changed, message);
  freelocale(locale);
  if (status == RK_OK) *settings = changed;
  return status;
}

// The settings of a search that rk_search_configure names. docs/search.md explains each.
#pragma once

#include "src/core/tree_batch.h"

typedef struct {
  SearchParameters parameters;
  uint32_t choice_weighting, step_growth, unlimited_step_growth; // fixed-point
  uint32_t playouts_per_leaf, gumbel, claim_fifty;
} SearchSettings;

SearchSettings default_search_settings(void);

// Changes those that the text names. A failure changes none.
rk_status read_search_settings(const char *text, SearchSettings *settings, rk_message *message);

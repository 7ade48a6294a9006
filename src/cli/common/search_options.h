// The options of a tree search.
#pragma once

#include <rookery/search.h>

#include "src/cli/common/command.h"

// --nodes, --parallel, --leaves, --exploration and --policy-temperature.
OptionGroup search_group(rk_search_options *options);

// --settings, the text for rk_search_configure.
OptionGroup settings_group(const char **settings);

// Returns `text`, or exits with the reason why rk_search_configure would refuse it.
const char *checked_settings(const struct argp_state *state, const char *name, const char *text);

// Warns of searches that stopped for lack of memory, if there were any.
void note_full_trees(uint64_t count);

// What the commands that play to win add to the search's defaults. The others give their moves in
// the order of visits.
#define PLAYING_SETTINGS "choice-weighting=20"

// Dividing a perft into units of about equal work.
#pragma once

#include "src/core/perft_unit.h"
#include "src/core/position.h"

// The number of units that suits a count whose units are at `ply`, with `below` plies under them,
// for that many workers.
rk_status choose_unit_count(rk_backend *backend, const rk_game *game, int ply, int below,
                            size_t workers, size_t *count, rk_message *message);

// Sets the squares of up to `*count` units, and gives their number. Any position fits exactly one.
// They are shuffled, so that any stretch of them is a fair sample.
rk_status split_into_units(const Position *root, int ply, int below, Unit *units, size_t *count,
                           rk_message *message);

// Perft and the count of distinct positions, with the contracts of src/core/backend.h.
#pragma once

#include "offload/platform/runtime/device.h"
#include "src/core/perft_unit.h"

rk_status run_perft(const Device *device, const rk_game *const *games, size_t count,
                    const rk_perft_options *options, const Unit *unit, bool recount, int columns,
                    rk_count *counts, rk_message *message);

rk_status run_unique(const Device *device, const rk_game *game, const rk_perft_options *options,
                     const Unit *unit, bool recount, uint64_t *positions, rk_message *message);

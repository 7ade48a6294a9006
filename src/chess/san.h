// Standard algebraic notation.
#pragma once

#include "src/chess/game.h"

// Plays a move such as Nf3, exd8=Q+, O-O or 0-0. Long forms such as Ng1-f3 are read too.
rk_status play_san(rk_game *game, Word word, rk_message *message);

// Writes a legal move, and returns the address of the NUL after it.
char *write_san(const Position *position, rk_move move, char text[RK_SAN_SIZE]);

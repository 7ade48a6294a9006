#define TILE_COLUMNS 256
#define RUN_TOWER run_tower_256
#include "offload/net/tower.h"

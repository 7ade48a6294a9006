#define TILE_COLUMNS 64
#define RUN_TOWER run_tower_64
#include "offload/net/tower.h"

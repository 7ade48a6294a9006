#define TILE_COLUMNS 128
#define RUN_TOWER run_tower_128
#include "offload/net/tower.h"

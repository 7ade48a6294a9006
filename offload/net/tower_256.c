#define TILE_COLUMNS 256
#define RUN_TOWER run_tower_256
#define SMALL_LOADS 16
#include "offload/net/tower.h"

#define KERNEL(name) name##_256
#define BLOCK_N 256
#define SMALL_LOADS 16
#define MMA_DTYPE_BITS 16
#include "offload/net/tower.h"

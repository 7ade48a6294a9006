#define KERNEL(name) name##_64
#define BLOCK_N 64
#define MMA_DTYPE_BITS 16
#include "offload/net/tower.h"

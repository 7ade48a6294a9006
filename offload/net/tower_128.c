#define KERNEL(name) name##_128
#define BLOCK_N 128
#define MMA_DTYPE_BITS 16
#include "offload/net/tower.h"

#define KERNEL(name) name##_128_int8
#define BLOCK_N 128
#define MMA_DTYPE_BITS 8
#include "offload/net/tower.h"

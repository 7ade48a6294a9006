#define KERNEL(name) name##_256_int8
#define BLOCK_N 256
#define SMALL_LOADS 16
#define MMA_DTYPE_BITS 8
#include "offload/net/tower.h"

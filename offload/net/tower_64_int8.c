#define KERNEL(name) name##_64_int8
#define BLOCK_N 64
#define MMA_DTYPE_BITS 8
#include "offload/net/tower.h"

#define KERNEL(name) name##_int8
#define MMA_DTYPE_BITS 8
#include "offload/net/feed_forward.h"

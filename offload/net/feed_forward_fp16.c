#define KERNEL(name) name##_fp16
#define MMA_DTYPE_BITS 16
#include "offload/net/feed_forward.h"

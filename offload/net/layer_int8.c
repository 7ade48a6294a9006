#define KERNEL(name) name##_int8
#define DTYPE DTYPE_FP16
#define MMA_DTYPE_BITS 8
#include "offload/net/layer_item.h"

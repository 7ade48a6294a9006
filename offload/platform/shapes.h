// The constants of a device's matrix products that the host needs, to plan and launch them.
#pragma once

#include <stdbool.h>

// A place in a block of sums, or a block's size.
typedef struct {
  int row, column;
} Cell;

typedef struct {
  Cell blocks[2];         // in fp32 and in fp16
  int buffer_channels[2]; // likewise; 0 if boards cannot stay in team memory
  bool units;             // fp16 runs on matrix units
} MatrixShapes;

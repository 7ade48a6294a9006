// What calibration measures of the input of a layer that will run in int8.
#pragma once

#include "offload/net/kernels.h"

// The squares that two taps read are up to two ranks and two files apart. Such a shift has the
// number 5 * ranks + files. Negative ones are left out, as they only exchange the two channels.
enum { SHIFTS = 13 };

// The rows of ChannelStatistics.numbers. The products are [SHIFTS][channel][shifted channel]: the
// sum over all squares of the one's number times the other's.
enum { LEAST_ROW, GREATEST_ROW, MEAN_ROW, PRODUCT_ROWS };

typedef struct {
  float *numbers;
  int width; // the channels, with their padding
  bool has_products;
} ChannelStatistics;

static inline size_t statistics_bytes(ChannelStatistics s) {
  return sizeof(float) * s.width * (PRODUCT_ROWS + (s.has_products ? SHIFTS * s.width : 0));
}

// Fills statistics in device memory, from whole boards in fp32. One thread takes each sum, so the
// results do not depend on the number of teams.
void measure_channels(const Device *device, LayerInput input, ChannelStatistics statistics);

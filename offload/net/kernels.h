// The kernels of network inference. All pointers are to device memory.
//
// Activations are [position][square][channel] (NHWC), in the model's dtype. Channel counts are
// padded with zeros to a multiple of CHANNEL_MULTIPLE. A layer in int8 reads a quantised copy,
// which the kernel before it writes. Its own results are in fp16 or quantised again.
#pragma once

#include "offload/gemm/gemm.h"
#include "offload/net/input.h"
#include "offload/platform/simt/grid_barrier.h"

// One instance of the layer kernel or of the fused tower, as a device has it.
typedef struct {
  const GemmInstance *instance;
  GemmShape shape;
  Dtype dtype;
} GemmKernel;

GemmKernel layer_kernel(const Device *device, Dtype dtype);

// The narrowest fused tower for so many channels. It has no instance if none fits in team memory.
GemmKernel tower_kernel(const Device *device, Dtype dtype, int channels);

// Fills the weights of `packed`, which start as zeros, in the order that `kernel` reads them.
void pack_weights(const Device *device, const GemmKernel *kernel, RawWeights raw,
                  const PackedLayer *packed);

// Makes the input of a layer in int8: byte = round(number * multiplier + zero point), saturated.
// `parameters` has a row of multipliers and a row of zero points, for the numbers' padded channels.
typedef struct {
  uint8_t *bytes; // NULL for no quantising. The pitch of its rows is quantised_pitch()
  const float *parameters;
} Quantiser;

INLINE int quantised_pitch(int width) { return (width + INT8_K_MULTIPLE - 1) & -INT8_K_MULTIPLE; }

// Quantises rows of `width` fp16 numbers.
void quantise_rows(const Device *device, const void *values, int rows, int width,
                   Quantiser quantiser);

// A layer norm, or an embedding's gates, or the one and then the other. `parameters` holds rows of
// `width`: a mask that is 1 where a channel is not padding, the gammas, the betas, and if `gated`
// each square's scales and shifts.
typedef struct {
  const float *parameters;
  int width, channels; // `channels` leaves out the padding, and is 0 for no norm
  float epsilon;
  bool gated;
} PackedNorm;

// A layer's input, with a row for each square, or for each position in a dense layer.
typedef struct {
  const void *values;
  int rows, pitch;
} LayerInput;

// output = norm(activation(product + biases + skip))
// In int8, a layer has at most one of an activation, a norm and an output in fp32.
typedef struct {
  void *output; // may be NULL if there is a quantiser
  Dtype dtype;  // of the output
  Activation activation;
  const void *skip; // may be NULL, or the output itself
  PackedNorm norm;  // optional. It needs GemmShape.whole_rows, a single block of columns, no gates
  Quantiser quantiser; // only in int8
} Epilogue;

// A convolution or a dense layer.
void apply_layer(const Device *device, const GemmKernel *kernel, const PackedLayer *layer,
                 LayerInput input, Epilogue epilogue);

// Applies a norm in place. Here and below, a quantiser needs the dtype to be fp16.
void normalise(const Device *device, const PackedNorm *norm, int rows, Dtype dtype, void *values,
               Quantiser quantiser);

// A dense layer too small for a GEMM, in fp32. Its inputs are padded to a multiple of four, and its
// weights are [input / 4][output][input % 4], followed by the biases.
typedef struct {
  const float *weights;
  int inputs, outputs;
} SmallLayer;

// Squeeze-excitation (SE): two layers from the channels' means to a scale and a shift for each.
typedef struct {
  SmallLayer squeeze, excite; // the first has as many outputs as the second has padded inputs
} SqueezeExcite;

// body = activation(body + SE(branch)), for `count` positions of `width` padded channels.
void excite(const Device *device, const SqueezeExcite *se, const void *branch, uint32_t count,
            int width, Dtype dtype, Activation activation, void *body, Quantiser quantiser);

// The fused tower's two buffers in team memory. The input planes take the room of both.
typedef enum { NO_BUFFER, PLANES_BUFFER, BODY_BUFFER, WORK_BUFFER } Buffer;

// to = activation(SE(layer(from)) + to, if `skip`)
typedef struct {
  PackedLayer layer;
  SqueezeExcite se; // has no weights if there is none
  Buffer from, to;  // `to` may be none
  void *output;     // gets the result too, unless it is NULL
  Dtype output_dtype;
  Activation activation;
  bool skip;
  const float *multipliers; // in int8, those of the quantiser for `to`, if it is read again
} TowerLayer;

// The memory with which two teams share a board, for each of `count` boards. A board has room for
// two layers' sums.
enum { PAIRED_CHANNELS = 256 };
typedef uint32_t ExchangedSums[2][64][PAIRED_CHANNELS];

typedef struct {
  uint32_t count; // a larger batch has no pairs
  GridBarrier *barriers;
  ExchangedSums *sums;
} TowerPairs;

// A tower in int8 has only residual blocks, and all its layers have one zero point.
typedef struct {
  const TowerLayer *layers;
  int layer_count, input_format;
  const void *body;         // fills BODY_BUFFER at the start, from rows of `width` in fp16; or NULL
  const float *multipliers; // in int8, those of the quantiser for that
  int width;
  TowerPairs pairs;
} Tower;

// Takes `count` positions from `body`, or else from their histories, through all the layers in one
// launch.
void run_tower(const Device *device, const GemmKernel *kernel, Tower tower,
               const History *histories, uint32_t count);

typedef struct {
  int heads, head_size; // head h has the channels from h * head_size on
  int width;            // of all heads, padded
} AttentionShape;

// Attention's output for a layer in int8. No byte stands for an infinity or a NaN, so a row that
// has one gets a NaN in that layer's skip connection, from where the overflow reaches the outputs.
typedef struct {
  Quantiser quantiser;
  void *skip; // rows of `skip_width`, in fp16
  int skip_width;
} QuantisedOutput;

// A row of `qkv` has a square's queries, keys and values, `width` of each. The attention's output
// replaces the queries, or is only quantised if there is a quantiser. `smolgen` is NULL, or has 64
// x 64 numbers to add to each head's scores.
typedef struct {
  AttentionShape shape;
  uint32_t total; // heads, which are numbered through the batch
  void *qkv;
  const void *smolgen;
  QuantisedOutput quantised;
} AttentionBatch;

void attend(const Device *device, Dtype dtype, const AttentionBatch *batch);

// The channels that fused_qkv_attention() takes together, which are one head or two.
enum { BLOCK_HEAD_CHANNELS = 64 };

static inline bool can_fuse_qkv_attention(const GemmKernel *kernel, AttentionShape shape) {
  return kernel->shape.staged_weights && kernel->dtype != DTYPE_FP32 &&
         (shape.head_size == BLOCK_HEAD_CHANNELS || 2 * shape.head_size == BLOCK_HEAD_CHANNELS) &&
         shape.heads * shape.head_size % BLOCK_HEAD_CHANNELS == 0;
}

// The layer that makes the queries, keys and values, and then attend(), in one launch. Only the
// output is written to `qkv`.
void fused_qkv_attention(const Device *device, const GemmKernel *kernel, const PackedLayer *layer,
                         LayerInput input, const AttentionBatch *batch);

// The three layers that follow attention: its projection, and the feed-forward network's hidden and
// output layers. The first and the last have a skip connection and a norm.
typedef struct {
  const void *attention;
  void *body;      // the first skip connection, which the result replaces
  int rows, pitch; // the second is that of `attention`
  int hidden;      // channels, with their padding
  Activation activation;

  // From the three PackedLayers and the two PackedNorms.
  const void *weights[3];
  const float *biases[3], *norms[2];
  float epsilons[2];

  // In int8, the parameters of each layer's Quantiser, and the last one's bytes. The last encoder's
  // output layer has no quantiser.
  const float *quantisers[3];
  uint8_t *bytes;
} FusedFeedForward;

enum { MAX_FUSED_HIDDEN = 2048 };

// For an encoder of `width` channels, whose attention has `attention` with their padding.
static inline bool can_fuse_feed_forward(const GemmKernel *kernel, int width, int attention,
                                         int hidden) {
  const GemmShape shape = kernel->shape;
  return shape.staged_weights && kernel->dtype != DTYPE_FP32 && width == shape.block_n &&
         attention == width && hidden % width == 0 && hidden <= MAX_FUSED_HIDDEN;
}

// Runs them in one launch. `kernel` is the layers'.
void fused_feed_forward(const Device *device, const GemmKernel *kernel, const FusedFeedForward *f);

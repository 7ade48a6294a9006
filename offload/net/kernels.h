// The kernels of network inference. All pointers are to device memory.
//
// Activations are [position][square][channel], in fp16 if `half` is set and fp32 otherwise.
// Channel counts are padded with zeros to a multiple of MATRIX_STEP.
#pragma once

#include "offload/chess/list.h"
#include "src/net/network.h"

enum { HISTORY_SLOTS = 8, PADDED_PLANES = 128 };

// A game as the host sends it.
typedef struct {
  Board start;
  uint32_t first_move, length; // its stretch of the batch's moves
  uint32_t clock;
  bool black; // to move at the start
} GameRecord;

// What the input planes are made from.
typedef struct {
  Board slots[HISTORY_SLOTS]; // newest first, all as the side to move sees them; or empty
  uint32_t repeated;          // a bit for each slot
  uint32_t clock;
  bool black;
} History;

// Plays each game through, for its history and its last board.
void replay_games(const Device *device, const GameRecord *games, const rk_move *moves,
                  uint32_t count, rk_history fill, History *histories, Board *boards);

// Writes PADDED_PLANES channels for each position.
void write_planes(const Device *device, const History *histories, uint32_t count, bool half,
                  void *planes);

// A layer, ready for the matrix product.
typedef struct {
  void *weights;
  float *biases;
  int depth, width, taps;
} PackedLayer;

// Fills `packed` from weights laid out as `shape` says.
void pack_weights(const Device *device, const Layer *shape, const float *weights, bool half,
                  const PackedLayer *packed);

typedef struct {
  Activation activation;
  const void *skip; // is added before the activation; may be NULL, or the output itself
  bool fp32;        // the output's precision, whatever the input's
} Finish;

// output = activation(layer(input) + skip), over `rows` squares, or positions for a dense layer.
void apply_layer(const Device *device, const PackedLayer *layer, const void *input, int rows,
                 bool half, Finish finish, void *output);

// Squeeze-excitation's two dense layers, in fp32, as [input][output], each followed by its biases.
typedef struct {
  float *weights;
  int channels, squeezed;
} Excitation;

// tower = activation(tower + excited branch), for `count` positions of `width` padded channels.
void excite(const Device *device, const Excitation *excitation, const void *branch, uint32_t count,
            int width, bool half, Activation activation, void *tower);

// The last layers' fp32 outputs. Value and moves left have MATRIX_STEP numbers a position.
typedef struct {
  const float *policy, *value, *moves_left;
  int policy_width;
  bool wdl;
} HeadOutputs;

typedef struct {
  float q, wdl[3], moves_left;
  Span policy;
} Verdict;

// Makes each position's verdict, and a policy entry for each of its links.
void finish_outputs(const Device *device, HeadOutputs heads, const History *histories,
                    const Link *links, const Span *spans, uint32_t count, Verdict *verdicts,
                    rk_policy_entry *entries);

// The fused tower's team memory, and the input planes that it starts with. Included by tower.h.
#pragma once

#include "offload/gemm/resident.h"
#include "offload/net/kernels.h"
#include "offload/net/planes.h"
#include "offload/platform/simt/async_copy.h"

enum {
  // The channels of all boards in one buffer. Where the boards do not fit the kernel is empty.
  BUFFER_CHANNELS = BOARDS_FIT ? BLOCK_BOARDS * BLOCK_N : VECTOR_CHANNELS,
  PADDED_PLANES = 128,
};

_Static_assert(PADDED_PLANES <= 2 * BLOCK_N, "the input planes fit in the two buffers");

// A thread has accumulators in OWN_BOARDS boards, and in BOARD_ROWS rows (squares) of each. A group
// tile of fewer than 64 rows is one of a board's BOARD_PARTS parts.
enum {
  OWN_BOARDS = (GROUP_M + 63) / 64,
  BOARD_ROWS = OWN_ROWS / OWN_BOARDS,
  BOARD_PARTS = GROUP_M < 64 ? 64 / GROUP_M : 1,
};

// MMA_VECTOR neighbouring channels in fp16.
typedef Half HalfResult __attribute__((vector_size(MMA_VECTOR * sizeof(Half)), may_alias));

// In int8 the buffers are quantised, so the skip connection has a copy of the body in fp16. A
// thread reads only what it wrote, and has runs of VECTOR_SIZE numbers there.
enum {
  SKIP_RUN = VECTOR_SIZE / MMA_VECTOR,
  SKIP_VECTORS = MMA_INTEGER && BOARDS_FIT ? BLOCK_M * BLOCK_N / VECTOR_SIZE : 1,
};

// Lives in team memory.
typedef struct {
  MmaVector activations[BOARD_VECTORS(2 * BUFFER_CHANNELS)]; // BODY_BUFFER, then WORK_BUFFER
  HalfVector skip[SKIP_VECTORS];
  TowerLayer layers[2]; // the current one and the next
  uint32_t pair_word;   // for team_pair.h
  union {
    Bitboard plane_masks[BLOCK_BOARDS][PADDED_PLANES];
    struct { // for squeeze-excitation, as [board][channel]
      _Alignas(Vector) float scales[BUFFER_CHANNELS];
      float shifts[BUFFER_CHANNELS], hidden[BUFFER_CHANNELS];
    };
  };
} TowerMemory;

// The positions that a team takes through the tower together.
typedef struct {
  TowerMemory *memory;
  size_t first_position;
  int boards; // up to BLOCK_BOARDS
  Dtype dtype;
  bool shared;         // shares_last_tile(), for the layer at hand
  bool writes_outputs; // false for the second team of a pair
} TowerBlock;

INLINE SharedTile buffer_tile(TowerBlock block, Buffer buffer) {
  return resident_boards(block.memory->activations, buffer == WORK_BUFFER ? BUFFER_CHANNELS : 0,
                         buffer == PLANES_BUFFER ? PADDED_PLANES : BLOCK_N);
}

// The skip connection in int8, for the thread's own row number `i` and its vector number `j`.
INLINE HalfResult *skip_vector(TowerBlock block, unsigned i, unsigned j) {
  const unsigned run = (j * OWN_ROWS + i) / SKIP_RUN;
  return (HalfResult *)&block.memory->skip[run * TEAM_THREADS + team_thread()] + i % SKIP_RUN;
}

// The whole team calls it, and needs a barrier afterwards.
INLINE void clear_buffers(TowerBlock block, int zero_point) {
  clear_team_memory(block.memory->activations, sizeof block.memory->activations / sizeof(MmaVector),
                    zero_point);
}

// Fills PLANES_BUFFER from the positions' histories. The whole team calls it.
INLINE void write_input_planes(TowerBlock block, const History *histories, int format) {
  enum { VECTORS = PADDED_PLANES / VECTOR_SIZE, FILES = 8 };
  TowerMemory *const memory = block.memory;
  histories += block.first_position;
  clear_buffers(block, 0);
  for (int item = team_thread(); item < block.boards * PADDED_PLANES; item += TEAM_THREADS) {
    const int board = item / PADDED_PLANES, plane = item % PADDED_PLANES;
    memory->plane_masks[board][plane] =
        plane < INPUT_PLANES ? plane_mask(&histories[board], format, plane) : 0;
  }
  team_barrier();
  // An item is one vector of planes on one file of one board.
  for (int item = team_thread(); item < block.boards * VECTORS * FILES; item += TEAM_THREADS) {
    const int board = item / (VECTORS * FILES), plane = item / FILES % VECTORS * VECTOR_SIZE;
    const PlaneVector planes = plane_vector(&histories[board], memory->plane_masks[board], plane);
    for (int square = item % FILES; square < 64; square += FILES)
      *tile_vector(buffer_tile(block, PLANES_BUFFER), board * 64 + square, plane) =
          to_operand(planes_at(&planes, square, false), block.dtype);
  }
  async_team_barrier();
}

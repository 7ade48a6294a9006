// The steps of offload/perft/ without merging, with the same team functions, shapes and batches.
#include "bench/cuda/perft.h"

#include <rookery/rookery.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <memory>

#define _Alignas(bytes) __attribute__((aligned(bytes)))
#define _Static_assert static_assert
#pragma nv_diag_suppress 177, 2361 // unused functions; narrowing, which C allows in initialisers

// The host has C's copy of the tables under the same name.
namespace native {
#include "attack_tables.c"
#include "offload/chess/list_block.h"
#include "offload/perft/leaf.h"

#define KERNEL __global__ __launch_bounds__(TEAM_THREADS, 4) void
#define LARGE_KERNEL __global__ __launch_bounds__(TEAM_THREADS, 3) void

KERNEL list_kernel(const Board *boards, uint32_t count, TreeEdge *edges, uint32_t capacity,
                   uint32_t *used) {
  __shared__ Scan scan;
  list_block(blockIdx.x, boards, count, edges, capacity, used, NULL, &scan);
}

KERNEL play_kernel(const Board *parents, const TreeEdge *edges, uint32_t count, Board *children) {
  const uint32_t i = blockIdx.x * BLOCK_ITEMS + threadIdx.x;
  if (i < count)
    children[i] = drop_illegal_en_passant(play(parents[edges[i].parent], edges[i].move));
}

LARGE_KERNEL leaf_kernel(const Board *parents, const TreeEdge *edges, uint32_t count,
                         uint32_t *leaves, uint32_t *taken) {
  __shared__ LeafShared shared;
  count_blocks(parents, edges, count, leaves, false, taken, &shared);
}

enum { SUM_TEAMS = 32 };

KERNEL sum_kernel(const uint32_t *leaves, uint32_t count, unsigned long long *total) {
  unsigned long long sum = 0;
  for (uint32_t i = blockIdx.x * BLOCK_ITEMS + threadIdx.x; i < count; i += SUM_TEAMS * BLOCK_ITEMS)
    sum += leaves[i];
  atomicAdd(total, sum);
}

static void check(cudaError_t error) {
  if (error != cudaSuccess) throw cudaGetErrorString(error);
}

template <typename Item> using Array = std::unique_ptr<Item, cudaError_t (*)(void *)>;

template <typename Item> static Array<Item> allocate(size_t count) {
  Item *memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(Item)));
  return {memory, cudaFree};
}

// Also reports a launch that failed.
template <typename Item> static Item download(const Item *on_device) {
  Item item;
  check(cudaGetLastError());
  check(cudaMemcpy(&item, on_device, sizeof item, cudaMemcpyDeviceToHost));
  return item;
}

static uint32_t blocks(uint32_t items) {
  return std::max(1U, (items + BLOCK_ITEMS - 1) / BLOCK_ITEMS);
}

// Returns the number of moves, whether or not they fit.
static uint32_t list(const Board *boards, uint32_t count, TreeEdge *edges, uint32_t capacity,
                     uint32_t *used) {
  check(cudaMemsetAsync(used, 0, sizeof *used));
  list_kernel<<<blocks(count), TEAM_THREADS>>>(boards, count, edges, capacity, used);
  return download(used);
}

enum : uint32_t { BATCH = 1 << 25 }; // edges in a launch

static uint64_t count_three_plies(const Board *boards, uint32_t count, TreeEdge *edges,
                                  uint32_t *used) {
  const auto leaves = allocate<uint32_t>(count + 1);
  const auto total = allocate<unsigned long long>(1);
  check(cudaMemsetAsync(leaves.get(), 0, count * sizeof(uint32_t)));
  check(cudaMemsetAsync(total.get(), 0, sizeof *total));
  for (uint32_t first = 0, step = count; first < count;) {
    step = std::min(step, count - first);
    const uint32_t moves = list(boards + first, step, edges, BATCH, used);
    if (moves > BATCH) {
      step = (uint32_t)(0.9 * BATCH / moves * step);
      continue;
    }
    check(cudaMemsetAsync(used, 0, sizeof *used));
    leaf_kernel<<<std::min<uint32_t>(blocks(moves), MAX_LEAF_TEAMS), TEAM_THREADS>>>(
        boards + first, edges, moves, leaves.get() + first, used);
    first += step;
  }
  sum_kernel<<<SUM_TEAMS, TEAM_THREADS>>>(leaves.get(), count, total.get());
  return download(total.get());
}

static uint64_t perft(const void *root, int depth) {
  const auto used = allocate<uint32_t>(1);
  const auto edges = allocate<TreeEdge>(BATCH);
  auto boards = allocate<Board>(1);
  uint32_t count = 1;
  check(cudaMemcpy(boards.get(), root, sizeof(Board), cudaMemcpyHostToDevice));
  for (; depth > 3; depth--) {
    count = list(boards.get(), count, edges.get(), BATCH, used.get());
    if (count > MAX_LISTED_BOARDS) throw "a stored ply has too many positions";
    auto children = allocate<Board>(count);
    play_kernel<<<blocks(count), TEAM_THREADS>>>(boards.get(), edges.get(), count, children.get());
    boards = std::move(children);
  }
  return count_three_plies(boards.get(), count, edges.get(), used.get());
}
} // namespace native

const char *native_open(char *name, size_t size) try {
  cudaDeviceProp properties;
  native::check(cudaGetDeviceProperties(&properties, 0));
  snprintf(name, size, "%s", properties.name);
  native::check(cudaSetDevice(0));
  return nullptr;
} catch (const char *cause) {
  return cause;
}

const char *native_perft(const void *board, int depth, uint64_t *nodes) try {
  *nodes = native::perft(board, depth);
  return nullptr;
} catch (const char *cause) {
  return cause;
}

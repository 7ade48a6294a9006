// Chooses a search's number of trees, minibatch size and tree size, and allocates its memory.
#include <stdlib.h>

#include "offload/backend_device.h"
#include "offload/net/schedule.h"
#include "offload/search/tree_batch.h"
#include "src/core/message.h"
#include "src/core/sizes.h"

enum {
  USUAL_EDGES = 40, // edges a node, when the memory budget sets the size of a tree
  AMPLE_EDGES = 96, // edges a node, when a node limit sets it
  TABLE_SLOTS = 2,  // slots of the transposition table for each node
  NODE_BYTES = sizeof(Node) + TABLE_SLOTS * sizeof(uint32_t),
  MIN_TREE_BYTES = MIN_SEARCH_MEMORY / 2,
};

// On a GPU the sizes are multiples of the compute units, so that the tower kernel runs in whole
// waves, and a single tree's step takes a few milliseconds at most. On a CPU each thread's part of
// a minibatch stays in its cache.
static void choose_batch(OffloadTreeBatch *self, const rk_search_options *options,
                         size_t max_trees) {
  const Device *const device = self->pool.device;
  const uint64_t flops = self->model.net ? rk_net_describe(self->model.net).flops : 0;
  const size_t units = device->gpu ? device->card.units : device->teams;
  const size_t each = !device->gpu ? 4 : flops < 2e8 ? 8 : flops < 5e9 ? 4 : 2;
  const size_t fitting = device_default_memory(device) / 4 / (position_bytes(&self->model) + 1);
  const size_t full = most(least(units * (device->gpu ? 32 : 16), fitting), 1);
  const size_t leaves = options->leaves > 0 ? (size_t)options->leaves
                                            : least(least(units * each, full), RK_MAX_LEAVES);
  self->base.trees = least(options->trees > 0 ? options->trees : full, max_trees);
  self->base.tree_leaves = (uint32_t)leaves;
  self->base.batch = (uint32_t)least(most(full, leaves), self->base.trees * leaves);
}

static size_t tree_bytes(Tree tree) {
  return (size_t)tree.node_capacity * NODE_BYTES + tree.edge_capacity * sizeof(Edge);
}

// A step needs room for MAX_MOVES edges for each of its leaves. With the default settings, those
// are at most an eighth of the tree.
static Tree tree_for_nodes(uint32_t nodes, uint32_t leaves) {
  const size_t at_once = least(leaves, nodes / 8 + 1);
  const size_t edges = (size_t)nodes * AMPLE_EDGES + (at_once + 1) * MAX_MOVES;
  return (Tree){.node_capacity = nodes + 1, .edge_capacity = (uint32_t)least(edges, UINT32_MAX)};
}

static Tree tree_in_bytes(size_t bytes) {
  const size_t nodes =
      least(bytes / (NODE_BYTES + USUAL_EDGES * sizeof(Edge)), UINT32_MAX / USUAL_EDGES);
  return (Tree){.node_capacity = (uint32_t)nodes, .edge_capacity = (uint32_t)nodes * USUAL_EDGES};
}

// If memory is short, it reduces the number of trees before their size.
static Tree choose_tree(OffloadTreeBatch *self, const rk_search_options *options, size_t memory) {
  if (reuses_tree(options)) return tree_in_bytes(memory / 2);
  const Tree wanted = tree_for_nodes(options->nodes, self->base.tree_leaves);
  const size_t each = options->nodes > 0 ? tree_bytes(wanted) : MIN_TREE_BYTES;
  self->base.trees = most(least(self->base.trees, memory / each), 1);
  return options->nodes > 0 && each <= memory ? wanted : tree_in_bytes(memory / self->base.trees);
}

static Tree *allocate_trees(Pool *pool, Tree shape, size_t count) {
  Node *const nodes = pool_alloc(pool, count * shape.node_capacity * sizeof *nodes);
  Edge *const edges = pool_alloc(pool, count * shape.edge_capacity * sizeof *edges);
  Tree *const trees = pool->failed ? NULL : malloc(count * sizeof *trees);
  for (size_t i = 0; trees && i < count; i++)
    trees[i] = (Tree){nodes + i * shape.node_capacity, edges + i * shape.edge_capacity,
                      shape.node_capacity, shape.edge_capacity};
  Tree *const on_device = pool_upload(pool, trees, count * sizeof *trees);
  free(trees);
  return on_device;
}

static void allocate_batch(OffloadTreeBatch *self, rk_history fill) {
  Pool *const pool = &self->pool;
  const size_t rows = self->base.batch, playouts = rows * MAX_PLAYOUTS_PER_LEAF;
  const size_t input_bytes = sizeof(StepInput) + rows * sizeof(Quota);
  self->batch = (Batch){
      .input = pool_alloc(pool, input_bytes),
      .playouts = pool_alloc(pool, playouts * sizeof(Playout)),
      .visits = pool_alloc(pool, playouts * sizeof(Visit)),
      .proven_leaves = pool_alloc(pool, playouts * sizeof(uint32_t)),
      .states = pool_alloc(pool, rows * sizeof(TreeState)),
      .histories = pool_alloc(pool, rows * sizeof(History)),
      .lists = {pool_alloc(pool, rows * sizeof(uint16_t[MAX_MOVES])),
                pool_alloc(pool, rows * sizeof(Span))},
      .results = pool_alloc(pool, rows * sizeof(NetResult)),
      .entries = pool_alloc(pool, rows * sizeof(rk_policy_entry[MAX_MOVES])),
      .format = self->model.net ? self->model.net->input_format : 1,
      .fill = fill,
  };
  self->device_batch = pool_upload(pool, &self->batch, sizeof self->batch);
  self->subtree_root = pool_alloc(pool, sizeof *self->subtree_root);
  self->input = transfer_alloc(pool->device, input_bytes);
  self->states = transfer_alloc(pool->device, rows * sizeof(TreeState));
  pool->failed |= !self->input || !self->states;
  if (!pool->failed)
    device_zero(pool->device, self->batch.states, rows * sizeof(TreeState)); // padding
  if (self->model.net) {
    self->space = allocate_workspace(&self->model, self->base.batch);
    allocate_schedules(&self->model, &self->space, true);
  }
}

rk_status open_tree_batch(rk_backend *backend, const rk_net *net, const rk_search_options *options,
                          size_t max_trees, TreeBatch **tree_batch, rk_message *message) {
  const Device *const device = device_of(backend);
  const rk_status status = device_require_numbers(device, message);
  if (status != RK_OK) return status;
  OffloadTreeBatch *const self = calloc(1, sizeof *self);
  if (!self) return out_of_memory(message);
  self->pool.device = device;
  self->cpuct_init = cpuct_fixed_point(options);
  self->temperature = options->policy_temperature;
  if (net) plan_model(&self->pool, net, dtype_of(options->precision), NULL, &self->model);
  choose_batch(self, options, max_trees);
  allocate_batch(self, options->history);
  if (self->pool.failed) {
    close_tree_batch(&self->base);
    return failure(message, RK_FAILURE, "the network does not fit in the %s's memory",
                   backend->name);
  }

  const size_t memory = options->memory > 0
                            ? options->memory
                            : most(device_default_memory(device) / 2, MIN_SEARCH_MEMORY);
  const Tree shape = choose_tree(self, options, memory);
  self->trees = allocate_trees(&self->pool, shape, self->base.trees);
  if (reuses_tree(options)) self->spare = allocate_trees(&self->pool, shape, 1);
  self->max_table_slots = TABLE_SLOTS * shape.node_capacity;
  self->tables =
      pool_alloc(&self->pool, self->base.trees * self->max_table_slots * sizeof(uint32_t));
  if (self->pool.failed) {
    close_tree_batch(&self->base);
    return failure(message, RK_FAILURE, "the %s has no room for %zu MB of trees", backend->name,
                   memory >> 20);
  }
  *tree_batch = &self->base;
  return RK_OK;
}

void close_tree_batch(TreeBatch *tree_batch) {
  OffloadTreeBatch *const self = (OffloadTreeBatch *)tree_batch;
  const Device *const device = self->pool.device;
  for (int i = 0; i < SCRATCH_COUNT; i++) device_free(device, self->scratch[i].memory);
  transfer_free(device, self->input);
  transfer_free(device, self->states);
  free(self->games);
  free_model(&self->model);
  pool_free(&self->pool);
  free(self);
}

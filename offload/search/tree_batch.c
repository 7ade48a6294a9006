// The host's side of the search: its launches and copies. In a step the host uploads the quotas,
// reads how many leaves the network must evaluate, and reads each tree's state. The trees
// themselves never leave the device.
#include "offload/search/tree_batch.h"

#include "offload/net/run.h"
#include "offload/net/worker.h"
#include "src/core/array.h"
#include "src/core/message.h"
#include "src/core/sizes.h"

// A scratch buffer of at least `bytes`, or NULL if there is no memory. Growing it loses its
// contents.
static void *scratch(OffloadTreeBatch *self, int which, size_t bytes) {
  Scratch *const kept = &self->scratch[which];
  if (kept->memory && bytes <= kept->bytes) return kept->memory;
  device_free(self->pool.device, kept->memory);
  kept->bytes = bytes + bytes / 2;
  return kept->memory = device_alloc(self->pool.device, kept->bytes);
}

// The next four return false if a copy failed. They take the quotas from `self->input`.

static bool upload_input(OffloadTreeBatch *self, uint32_t quotas, uint32_t stride) {
  *self->input = (StepInput){.stride = stride,
                             .cpuct_init = self->cpuct_init,
                             .parameters = self->base.parameters,
                             .table_slots = self->table_slots,
                             .tables = self->tables,
                             .candidates = self->candidates,
                             .endgames = self->base.endgames};
  return device_upload(self->pool.device, self->batch.input, self->input,
                       sizeof(StepInput) + quotas * sizeof(Quota));
}

static bool read_states(OffloadTreeBatch *self, uint32_t quotas, TreeState *states) {
  const Device *const device = self->pool.device;
  propagate_proofs(device, self->trees, self->device_batch, quotas);
  if (!device_download(device, self->states, self->batch.states, quotas * sizeof *states))
    return false;
  for (uint32_t i = 0; i < quotas; i++) states[self->input->quotas[i].tree] = self->states[i];
  return true;
}

static bool evaluate_and_back_up(OffloadTreeBatch *self, uint32_t quotas) {
  const Device *const device = self->pool.device;
  const Batch *const batch = &self->batch;
  if (!device_download(device, self->input, batch->input, sizeof(StepInput))) return false;
  const uint32_t leaves = self->input->leaves;
  if (leaves > 0 && self->model.net) {
    run_model(device, &self->model, &self->space, batch->histories, leaves, 1);
    finish_outputs(device, self->space.heads, batch->histories, batch->lists, leaves,
                   self->temperature, batch->results, batch->entries);
  } else if (leaves > 0) {
    hash_leaves(device, self->device_batch, leaves);
  }
  back_up_leaves(device, self->trees, self->device_batch, quotas * self->input->stride);
  self->base.evaluations += leaves;
  return true;
}

// Uploads a quota of one leaf for each tree from `first` on, up to `count` or a full minibatch.
// Sets `*quotas` to their number.
static bool upload_root_quotas(OffloadTreeBatch *self, size_t first, size_t count,
                               uint32_t *quotas) {
  *quotas = count - first < self->base.batch ? (uint32_t)(count - first) : self->base.batch;
  for (uint32_t i = 0; i < *quotas; i++)
    self->input->quotas[i] = (Quota){(uint32_t)first + i, 1, 1};
  return upload_input(self, *quotas, 1);
}

static rk_status set_roots(TreeBatch *tree_batch, const rk_game *const *games, size_t count,
                           TreeState *states, rk_message *message) {
  OffloadTreeBatch *const self = (OffloadTreeBatch *)tree_batch;
  const Device *const device = self->pool.device;
  self->count = count, self->candidates = NULL, self->table_slots = 0;
  size_t moves = 0;
  for (size_t i = 0; i < count; i++) moves += recent_moves(games[i]);
  const size_t bytes = count * sizeof(GameRecord) + moves * sizeof(rk_move);
  GameRecord *const records = scratch(self, GAMES, bytes);
  GamePosition *const replayed = scratch(self, REPLAYED, (count + moves) * sizeof *replayed);
  if (!records || !replayed || !GROW(self->games, self->games_capacity, bytes))
    return out_of_memory(message);
  pack_games(games, (uint32_t)count, (GameRecord *)self->games);
  if (!device_upload(device, records, self->games, bytes)) return device_lost(device, message);

  uint32_t quotas = 0;
  for (size_t first = 0; first < count; first += quotas) {
    if (!upload_root_quotas(self, first, count, &quotas)) return device_lost(device, message);
    init_roots(device, self->trees, self->device_batch, quotas, records,
               (const rk_move *)(records + count), replayed);
    if (!evaluate_and_back_up(self, quotas) || !read_states(self, quotas, states))
      return device_lost(device, message);
  }
  return RK_OK;
}

static rk_status reuse_tree(TreeBatch *tree_batch, const rk_game *game, size_t plies,
                            TreeState *state, rk_message *message) {
  OffloadTreeBatch *const self = (OffloadTreeBatch *)tree_batch;
  const Device *const device = self->pool.device;
  const uint32_t nodes = state->nodes;
  Tree *const old = self->trees;
  self->trees = self->spare, self->spare = old;
  const rk_status status = set_roots(tree_batch, &game, 1, state, message);
  if (status != RK_OK || state->move_count == 0) return status;

  rk_move *const moves = scratch(self, GAMES, plies * sizeof *moves);
  if (!moves) return out_of_memory(message);
  if (plies > 0 &&
      !device_upload(device, moves, game->moves + game->length - plies, plies * sizeof *moves))
    return device_lost(device, message);
  reuse_subtree(device, old, nodes, moves, (uint32_t)plies, self->subtree_root, self->trees);
  return read_states(self, 1, state) ? RK_OK : device_lost(device, message);
}

// Chooses larger transposition tables if a tree could fill more than half of its own in this step.
// Returns the most nodes of any tree if so, and otherwise 0.
static uint32_t grow_tables(OffloadTreeBatch *self, const Quota *quotas, size_t count,
                            const TreeState *states) {
  enum { MIN_SLOTS = 4096, GROWTH = 4 };
  if (!self->base.parameters.transpositions || self->table_slots == self->max_table_slots) return 0;
  size_t needed = 0, nodes = 0;
  for (size_t i = 0; i < count; i++)
    needed = most(needed, 2 * ((size_t)states[quotas[i].tree].nodes + quotas[i].leaves));
  if (needed <= self->table_slots) return 0;
  for (size_t i = 0; i < self->count; i++) nodes = most(nodes, states[i].nodes);
  self->table_slots =
      (uint32_t)least(most(GROWTH * most(needed, 2 * nodes), MIN_SLOTS), self->max_table_slots);
  return (uint32_t)nodes;
}

static rk_status run_step(TreeBatch *tree_batch, const Quota *quotas, size_t count,
                          TreeState *states, rk_message *message) {
  OffloadTreeBatch *const self = (OffloadTreeBatch *)tree_batch;
  const Device *const device = self->pool.device;
  uint32_t stride = 1;
  for (size_t i = 0; i < count; i++)
    stride = quotas[i].playouts > stride ? quotas[i].playouts : stride;
  memcpy(self->input->quotas, quotas, count * sizeof *quotas);
  const uint32_t nodes = grow_tables(self, quotas, count, states);
  if (!upload_input(self, (uint32_t)count, stride)) return device_lost(device, message);
  if (nodes > 0)
    device_zero(device, self->tables, self->count * self->table_slots * sizeof *self->tables);
  if (nodes > 1) fill_tables(device, self->trees, self->device_batch, (uint32_t)self->count, nodes);
  select_leaves(device, self->trees, self->device_batch, (uint32_t)count * stride);
  expand_leaves(device, self->trees, self->device_batch, (uint32_t)count * stride);
  if (!evaluate_and_back_up(self, (uint32_t)count) || !read_states(self, (uint32_t)count, states))
    return device_lost(device, message);
  return RK_OK;
}

static rk_status read_root_moves(TreeBatch *tree_batch, const RootRange *ranges, size_t count,
                                 MoveStats *move_stats, Variation *lines, rk_message *message) {
  OffloadTreeBatch *const self = (OffloadTreeBatch *)tree_batch;
  const Device *const device = self->pool.device;
  const size_t stats_bytes = ranges[count].first_move * sizeof *move_stats;
  const size_t line_bytes = ranges[count].first_line * sizeof *lines;
  RootRange *const on_device = scratch(self, RANGES, count * sizeof *ranges);
  MoveStats *const device_stats = scratch(self, MOVE_STATS, stats_bytes);
  Variation *const device_lines = scratch(self, LINES, line_bytes);
  if (!on_device || !device_stats || !device_lines) return out_of_memory(message);
  if (!device_upload(device, on_device, ranges, count * sizeof *ranges))
    return device_lost(device, message);
  report_roots(device, self->trees, on_device, (uint32_t)count, self->batch.format, device_stats,
               device_lines);
  if (!device_download(device, move_stats, device_stats, stats_bytes) ||
      !device_download(device, lines, device_lines, line_bytes))
    return device_lost(device, message);
  return RK_OK;
}

static rk_status set_root_priors(TreeBatch *tree_batch, const RootRange *ranges, size_t count,
                                 const MoveStats *move_stats, TreeState *states,
                                 rk_message *message) {
  OffloadTreeBatch *const self = (OffloadTreeBatch *)tree_batch;
  const Device *const device = self->pool.device;
  const size_t bytes = ranges[count].first_move * sizeof *move_stats;
  RootRange *const on_device = scratch(self, RANGES, count * sizeof *ranges);
  MoveStats *const device_stats = scratch(self, MOVE_STATS, bytes);
  if (!on_device || !device_stats) return out_of_memory(message);
  if (!device_upload(device, on_device, ranges, count * sizeof *ranges) ||
      !device_upload(device, device_stats, move_stats, bytes))
    return device_lost(device, message);
  write_root_priors(device, self->trees, on_device, (uint32_t)count, device_stats);
  uint32_t quotas = 0;
  for (size_t first = 0; first < count; first += quotas)
    if (!upload_root_quotas(self, first, count, &quotas) || !read_states(self, quotas, states))
      return device_lost(device, message);
  return RK_OK;
}

static rk_status set_candidates(TreeBatch *tree_batch, const Candidates *candidates, size_t count,
                                rk_message *message) {
  OffloadTreeBatch *const self = (OffloadTreeBatch *)tree_batch;
  Candidates *const on_device = scratch(self, CANDIDATES, count * sizeof *candidates);
  self->candidates = on_device;
  if (!on_device) return out_of_memory(message);
  return device_upload(self->pool.device, on_device, candidates, count * sizeof *candidates)
             ? RK_OK
             : device_lost(self->pool.device, message);
}

const SearchOperations offload_search = {open_tree_batch, set_roots,       reuse_tree,
                                         run_step,        read_root_moves, set_root_priors,
                                         set_candidates,  close_tree_batch};

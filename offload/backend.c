// The `device` and `host` backends: the same kernels on an OpenMP device or on the host's threads.
#include "offload/backend.h"

#include <stdio.h>

#include "offload/chess/convert.h"
#include "offload/chess/list.h"
#include "offload/endgames/operations.h"
#include "offload/env/env.h"
#include "offload/net/evaluator.h"
#include "offload/perft/kernels.h"
#include "offload/perft/perft.h"
#include "offload/platform/runtime/choose.h"
#include "offload/platform/runtime/explain.h"
#include "offload/search/tree_batch.h"
#include "src/core/array.h"
#include "src/core/message.h"

// Positions in one launch of legal_moves.
enum { MOVES_BATCH = 4096 };

typedef struct {
  Board boards[MOVES_BATCH];
  Span spans[MOVES_BATCH];
  uint32_t used;
  TreeEdge edges[];
} Listing;

// Uploads one batch of boards, lists their moves on the device, downloads the lists, and appends
// them to the backend's array. `host` and `on_device` are the same structure on either side.
static rk_status list_batch(rk_backend *backend, const rk_game *const *games, uint32_t count,
                            Listing *host, Listing *on_device, rk_move_list *lists, size_t *total,
                            rk_message *message) {
  const Device *const device = device_of(backend);
  for (uint32_t i = 0; i < count; i++) host->boards[i] = board_of(&games[i]->last);
  if (!device_upload(device, on_device->boards, host->boards, count * sizeof(Board)))
    return device_lost(device, message);
  device_zero(device, &on_device->used, sizeof on_device->used);
  list_edges(device, on_device->boards, count, on_device->edges, count * MAX_MOVES,
             &on_device->used, on_device->spans);
  if (!device_download(device, &host->used, &on_device->used, sizeof host->used) ||
      !device_download(device, host->spans, on_device->spans, count * sizeof(Span)) ||
      !device_download(device, host->edges, on_device->edges, host->used * sizeof(TreeEdge)))
    return device_lost(device, message);

  if (!GROW(backend->moves, backend->move_capacity, *total + host->used))
    return out_of_memory(message);
  for (uint32_t i = 0; i < count; i++) {
    const Span span = host->spans[i];
    lists[i].count = span.count;
    for (uint32_t j = span.first; j < span.first + span.count; j++)
      backend->moves[(*total)++] =
          public_move(host->boards[i], games[i]->last.black_to_move, host->edges[j].move);
  }
  return RK_OK;
}

static rk_status legal_moves(rk_backend *backend, const rk_game *const *games, size_t count,
                             rk_move_list *lists, rk_message *message) {
  const size_t step = count < MOVES_BATCH ? count : MOVES_BATCH;
  const size_t bytes = sizeof(Listing) + step * MAX_MOVES * sizeof(TreeEdge);
  Listing *const host = malloc(bytes), *const on_device = device_alloc(device_of(backend), bytes);
  rk_status status = host && on_device ? RK_OK : out_of_memory(message);
  for (size_t first = 0, total = 0; status == RK_OK && first < count; first += step)
    status = list_batch(backend, games + first, count - first < step ? count - first : step, host,
                        on_device, lists + first, &total, message);
  device_free(device_of(backend), on_device);
  free(host);
  return status;
}

static rk_status perft(rk_backend *backend, const rk_game *const *games, size_t count,
                       const rk_perft_options *options, int columns, rk_count *counts,
                       rk_message *message) {
  return run_perft(device_of(backend), games, count, options, &(Unit){0}, false, columns, counts,
                   message);
}

static rk_status perft_unit(rk_backend *backend, const rk_game *const *games, size_t count,
                            const rk_perft_options *options, const Unit *unit, bool recount,
                            int columns, rk_count *counts, rk_message *message) {
  return run_perft(device_of(backend), games, count, options, unit, recount, columns, counts,
                   message);
}

static rk_status unique(rk_backend *backend, const rk_game *game, const rk_perft_options *options,
                        const Unit *unit, bool recount, uint64_t *positions, rk_message *message) {
  return run_unique(device_of(backend), game, options, unit, recount, positions, message);
}

// The host's and the device's buffer have one layout: `count` boards, `count` boards for the
// results, and `count` edges.
static rk_status play_moves(rk_backend *backend, const rk_game *const *games, const rk_move *moves,
                            size_t count, Position *results, rk_message *message) {
  const Device *const device = device_of(backend);
  const size_t bytes = count * (2 * sizeof(Board) + sizeof(TreeEdge));
  Board *const host = transfer_alloc(device, bytes), *const on_device = device_alloc(device, bytes);
  rk_status status = host && on_device ? RK_OK : out_of_memory(message);
  for (uint32_t i = 0; status == RK_OK && i < count; i++) {
    host[i] = board_of(&games[i]->last);
    ((TreeEdge *)(host + 2 * count))[i] =
        (TreeEdge){i, board_move(host[i], games[i]->last.black_to_move, moves[i])};
  }
  if (status == RK_OK && !device_upload(device, on_device, host, bytes))
    status = device_lost(device, message);
  if (status == RK_OK) {
    play_edges(device, (Level){on_device}, (const TreeEdge *)(on_device + 2 * count),
               (uint32_t)count, (Level){on_device + count});
    if (!device_download(device, host, on_device + count, count * sizeof(Board)))
      status = device_lost(device, message);
  }
  for (size_t i = 0; status == RK_OK && i < count; i++)
    results[i] = position_of(host[i], !games[i]->last.black_to_move);
  device_free(device, on_device);
  transfer_free(device, host);
  return status;
}

static rk_status open_network(const rk_evaluator *base, const rk_net *net, rk_evaluator **evaluator,
                              rk_message *message) {
  const rk_status status = device_require_numbers(device_of(base->backend), message);
  return status == RK_OK ? open_evaluator(base, net, evaluator, message) : status;
}

static rk_status open_clone(const rk_backend *backend, int teams, Guard *guard, rk_backend **cloned,
                            rk_message *message) {
  Device device = *device_of(backend);
  if (teams > 0) device.teams = teams;
  device.guard = guard;
  return wrap_device(&device, cloned, message);
}

// A scheduler may show each process its own GPU as device 0, so the PCI address tells them apart.
static void write_location(const Device *device, char *text, size_t size) {
  const uint64_t address = device->card.address;
  if (!device->offloads) return;
  if (address)
    snprintf(text, size, "GPU %04x:%02x:%02x.%x", (unsigned)(address >> 32),
             (unsigned)(address >> 8 & 255), (unsigned)(address >> 3 & 31),
             (unsigned)(address & 7));
  else
    snprintf(text, size, "device %d", device->id);
}

rk_status wrap_device(const Device *device, rk_backend **backend, rk_message *message) {
  static const Operations operations = {legal_moves,
                                        perft,
                                        unique,
                                        open_network,
                                        evaluate,
                                        close_evaluator,
                                        play_moves,
                                        open_clone,
                                        &offload_search,
                                        perft_unit,
                                        &offload_endgames,
                                        .env = &offload_env};
  OffloadBackend *const made = malloc(sizeof *made);
  if (!made) return out_of_memory(message);
  *made = (OffloadBackend){{&operations, device->offloads ? "device" : "host", .gpu = device->gpu},
                           *device};
  snprintf(made->base.description, sizeof made->base.description, "%s", device->description);
  write_location(device, made->base.location, sizeof made->base.location);
  *backend = &made->base;
  return RK_OK;
}

static rk_status wrap_tuned(Device device, const rk_backend_options *options, rk_backend **backend,
                            rk_message *message) {
  const rk_status status = device_tune(&device, options->teams, options->team_size, message);
  return status == RK_OK ? wrap_device(&device, backend, message) : status;
}

rk_status open_device_backend(const rk_backend_options *options, rk_backend **backend,
                              rk_message *message) {
  Device device;
  const rk_status status = device_open(options->device, &device, message);
  return status == RK_OK ? wrap_tuned(device, options, backend, message) : status;
}

rk_status open_host_backend(const rk_backend_options *options, int threads, rk_backend **backend,
                            rk_message *message) {
  Device device;
  device_open_host(threads, &device);
  return wrap_tuned(device, options, backend, message);
}

bool rk_device_preferred(int device) { return device_preferred(device); }

bool rk_unlisted_gpu(int index, rk_message *reason) { return explain_unlisted_gpu(index, reason); }

bool rk_backend_gpu(const rk_backend *backend, rk_gpu_facts *facts) {
  if (!backend->gpu || !device_of(backend)->card.vendor || facts->size < sizeof *facts)
    return false;
  const Gpu *const card = &device_of(backend)->card;
  *facts = (rk_gpu_facts){facts->size,           card->name,  card->arch,
                          gpu_free_memory(card), card->units, card->integrated};
  return true;
}

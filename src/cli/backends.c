#include "src/cli/backends.h"

#include <pthread.h>

// With --device all, an automatic choice passes over a device that does not work.
static rk_status add_device(const Options *options, int number, Backends *backends,
                            rk_message *message) {
  const bool automatic = options->backend.kind == RK_BACKEND_AUTO;
  rk_backend_options wanted = options->backend;
  wanted.kind = RK_BACKEND_DEVICE;
  wanted.device = number;
  rk_backend *backend;
  const rk_status status = rk_backend_open(&wanted, &backend, message);
  if (status == RK_OK) {
    if (automatic) note("backend device %d (%s)", number, rk_backend_description(backend));
    backends->items[backends->count++] = backend;
  } else if (status == RK_FAILURE && automatic && options->devices.all) {
    note("not using device %d: %s", number, message->text);
    return RK_OK;
  }
  return status;
}

rk_status open_backends(const Options *options, Backends *backends, rk_message *message) {
  const DeviceList *const list = &options->devices;
  const bool on_cpu = options->backend.kind > RK_BACKEND_DEVICE;
  const int count = on_cpu ? 0 : list->all ? rk_device_count() : list->count > 1 ? list->count : 0;
  rk_status status = RK_OK;
  backends->count = 0;
  for (int i = 0; status == RK_OK && i < count && i < MOST_DEVICES; i++)
    status = add_device(options, list->all ? i : list->numbers[i], backends, message);
  if (status != RK_OK || backends->count > 0) return status;
  backends->count = 1;
  return open_backend(options, backends->items, message);
}

void close_backends(Backends *backends) {
  while (backends->count > 0) rk_backend_close(backends->items[--backends->count]);
}

typedef struct {
  void (*work)(void *context, size_t index);
  void *context;
  pthread_mutex_t gate; // held until every thread exists
  size_t next;
  bool complete;
} Crew;

static void *run_member(void *context) {
  Crew *const crew = context;
  pthread_mutex_lock(&crew->gate);
  const size_t index = ++crew->next;
  pthread_mutex_unlock(&crew->gate);
  if (crew->complete) crew->work(crew->context, index);
  return NULL;
}

// Not an OpenMP region: on a CPU, LLVM's runtime stops at a teams region inside one.
bool run_side_by_side(size_t count, void (*work)(void *context, size_t index), void *context) {
  Crew crew = {work, context, PTHREAD_MUTEX_INITIALIZER};
  pthread_t threads[MOST_DEVICES];
  size_t running = 1;
  pthread_mutex_lock(&crew.gate);
  while (running < count && pthread_create(&threads[running], NULL, run_member, &crew) == 0)
    running++;
  crew.complete = running == count;
  pthread_mutex_unlock(&crew.gate);
  if (crew.complete) work(context, 0);
  while (running > 1) pthread_join(threads[--running], NULL);
  return crew.complete;
}

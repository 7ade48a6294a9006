// rookery diff
#include "src/diff/diff.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/message.h"
#include "src/cli/report.h"

typedef struct {
  const Options *options;
  const char *first, *second;
  size_t failed, cases;
} Listener;

static void on_case(void *context, const char *name, const Comparison *c) {
  Listener *const listener = context;
  listener->cases++;
  listener->failed += c->different > 0;
  char *const position = c->game ? game_line(c->game) : NULL;
  if (listener->options->json) {
    print_json(json_pack("{ss s[ss] sI sI sf ss* ss*}", "case", name, "backends", listener->first,
                         listener->second, "positions", (json_int_t)c->compared, "different",
                         (json_int_t)c->different, "largest_error", c->worst, "position", position,
                         "detail", c->game ? c->detail.text : NULL));
  } else {
    printf("%-6s against %-4s  %-16s %7zu positions  %s", listener->first, listener->second, name,
           c->compared, c->different ? "DIFFERENT" : "ok");
    if (c->worst > 0) printf(", largest error %.2g", c->worst);
    if (position)
      printf("\n  %zu differ. The first: %s\n  %s", c->different, position, c->detail.text);
    puts("");
  }
  fflush(stdout);
  free(position);
}

// Opens device, host and ref. Only an automatic choice may go without the device.
static rk_status open_all(const Options *options, rk_backend *backends[3], rk_message *message) {
  const rk_backend_kind asked = options->backend.kind;
  if (asked == RK_BACKEND_REF)
    return failure(message, RK_BAD_INPUT,
                   "the reference is what the others are held against: "
                   "choose --backend device or host");
  Options each = *options;
  rk_status status = RK_OK;
  for (int i = asked == RK_BACKEND_HOST; status == RK_OK && i < 3; i++) {
    each.backend.kind = RK_BACKEND_DEVICE + i;
    status = open_backend(&each, &backends[i], message);
    if (status == RK_OK)
      note("%s: %s", rk_backend_name(backends[i]), rk_backend_description(backends[i]));
    if (status != RK_OK && i == 0 && asked == RK_BACKEND_AUTO && options->backend.device == 0) {
      note("%s", message->text);
      status = RK_OK;
    }
  }
  return status;
}

int diff_command(const Options *options) {
  rk_net *net = NULL;
  rk_backend *backends[3] = {0};
  rk_message message;
  rk_status status = options->net ? rk_net_load(options->net, &net, &message) : RK_OK;
  if (status == RK_OK) status = open_all(options, backends, &message);

  Listener listener = {options};
  const DiffOptions diff = {options->seed, options->positions, net, on_case, &listener};
  for (int i = backends[0] ? 0 : 1; status == RK_OK && i < 2; i++) {
    listener.first = rk_backend_name(backends[i]);
    listener.second = rk_backend_name(backends[i + 1]);
    status = run_diff(backends[i], backends[i + 1], &diff, &message);
  }
  if (status == RK_OK && !options->json)
    printf("%zu of %zu cases agree (seed %" PRIu64 ")\n", listener.cases - listener.failed,
           listener.cases, options->seed);
  for (int i = 0; i < 3; i++) rk_backend_close(backends[i]);
  rk_net_free(net);
  return worse(finish(status, &message), listener.failed > 0 ? EXIT_DISAGREE : 0);
}

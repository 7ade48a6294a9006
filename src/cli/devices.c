// rookery devices
#include "src/cli/report.h"

static void describe(const Options *options, rk_backend_kind kind, int number, json_t *list) {
  rk_backend *backend;
  rk_message message;
  const rk_backend_options wanted = {kind, number, options->backend.threads};
  const bool usable = rk_backend_open(&wanted, &backend, &message) == RK_OK;
  const char *const name = usable ? rk_backend_name(backend) : "device";
  const char *const text = usable ? rk_backend_description(backend) : message.text;
  const bool numbered = kind == RK_BACKEND_DEVICE && number < rk_device_count();
  if (options->json)
    json_array_append_new(list, json_pack("{ss so* sb so}", "backend", name, "device",
                                          numbered ? json_integer(number) : NULL, "usable", usable,
                                          usable ? "description" : "reason", json_text(text)));
  else if (numbered)
    printf("device %d: %s%s\n", number, usable ? "" : "unusable: ", text);
  else
    printf("%s: %s%s\n", name, usable ? "" : "none: ", text);
  rk_backend_close(backend);
}

int devices_command(const Options *options) {
  json_t *const list = options->json ? json_array() : NULL;
  if (!options->json) printf("targets: %s\n", rk_targets());
  for (int number = 0; number == 0 || number < rk_device_count(); number++)
    describe(options, RK_BACKEND_DEVICE, number, list);
  describe(options, RK_BACKEND_HOST, 0, list);
  describe(options, RK_BACKEND_REF, 0, list);
  if (options->json) print_json(json_pack("{ss so}", "targets", rk_targets(), "devices", list));
  return 0;
}

// rookery net
#include <inttypes.h>

#include "src/cli/report.h"

static void print_facts(const rk_net_facts *f) {
  printf("body:          %s\nlayers:        %d\nchannels:      %d\n", f->body, f->layers,
         f->channels);
  if (f->heads > 0) printf("heads:         %d\n", f->heads);
  printf("activation:    %s\ninput format:  %d\npolicy:        %s\nvalue:         %s\n",
         f->activation, f->input_format, f->policy, f->value);
  printf("moves left:    %s\nparameters:    %" PRIu64 "\nFLOPs:         %" PRIu64 " a position\n",
         f->moves_left ? "yes" : "no", f->parameters, f->flops);
}

int net_command(const Options *options) {
  rk_net *net;
  rk_message message;
  const char *const path = options->file_count ? options->files[0] : NULL;
  const rk_status status =
      rk_net_load_heads(path, options->policy_head, options->value_head, &net, &message);
  if (status != RK_OK) return finish(status, &message);
  const rk_net_facts f = rk_net_describe(net);
  if (options->json)
    print_json(json_pack("{ss si si si ss si ss ss sb sI sI}", "body", f.body, "layers", f.layers,
                         "channels", f.channels, "heads", f.heads, "activation", f.activation,
                         "input_format", f.input_format, "policy", f.policy, "value", f.value,
                         "moves_left", f.moves_left, "parameters", (json_int_t)f.parameters,
                         "flops", (json_int_t)f.flops));
  else
    print_facts(&f);
  rk_net_free(net);
  return 0;
}

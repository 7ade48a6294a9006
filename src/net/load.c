// Reads an Lc0 weights file, and refuses by name what Rookery cannot run.
#include <stdio.h>

#include "src/base/array.h"
#include "src/base/message.h"
#include "src/io/unpack.h"
#include "src/net/decode.h"

enum { MAX_FILE_BYTES = 1 << 30, MAGIC = 0x1c0, STORED_POLICY_CHANNELS = 80 };

typedef struct {
  uint8_t *bytes;
  size_t length, capacity;
} Contents;

static rk_status read_contents(const char *path, Contents *contents, rk_message *message) {
  Unpacker *source;
  rk_status status = open_unpacker(path, &source, message);
  while (status == RK_OK) {
    const char *block;
    size_t count;
    status = unpack_block(source, &block, &count, message);
    if (status != RK_OK || count == 0) break;
    if (contents->length + count > MAX_FILE_BYTES) {
      status = failure(message, RK_BAD_INPUT, "unpacked, it is larger than the limit of 1 GiB");
    } else if (GROW(contents->bytes, contents->capacity, contents->length + count)) {
      memcpy(contents->bytes + contents->length, block, count);
      contents->length += count;
    } else {
      status = out_of_memory(message);
    }
  }
  close_unpacker(source);
  return status;
}

static rk_status unsupported(rk_message *message, const char *what) {
  return failure(message, RK_BAD_INPUT,
                 "%s is not supported: Rookery runs residual towers with input format 1 and "
                 "convolution policy",
                 what);
}

static rk_status unsupported_number(rk_message *message, const char *field, uint32_t value) {
  char what[48];
  snprintf(what, sizeof what, "%s %u", field, value);
  return unsupported(message, what);
}

static rk_status check_architecture(const Lc0__Net *file, rk_message *message) {
  const Lc0__Architecture *const kind = file->format ? file->format->architecture : NULL;
  const Lc0__Weights *const weights = file->weights;
  if (file->has_onnx || (kind && kind->structure == 5))
    return unsupported(message, "an ONNX model");
  if (!weights) return failure(message, RK_BAD_INPUT, "the file has no weights");
  if (weights->n_encoders > 0) return unsupported(message, "an encoder (transformer) body");
  // The oldest files state no heads, and all have this one.
  if (!kind || kind->structure == 1 || kind->structure == 2 || kind->policy == 1)
    return unsupported(message, "the classical policy head");
  if (kind->policy == 3) return unsupported(message, "the attention policy head");
  if (weights->has_value_heads || weights->has_policy_heads)
    return unsupported(message, "a choice of heads");
  if (kind->structure != 3 && kind->structure != 4)
    return unsupported_number(message, "structure", kind->structure);
  if (kind->input != 1) return unsupported_number(message, "input format", kind->input);
  if (kind->policy != 2) return unsupported_number(message, "policy head", kind->policy);
  if (kind->value != 1 && kind->value != 2)
    return unsupported_number(message, "value head", kind->value);
  if (kind->moves_left > 1) return unsupported_number(message, "moves-left head", kind->moves_left);
  if (kind->activation > 1) return unsupported_number(message, "activation", kind->activation);

  const Lc0__Version *const version = file->oldest_reader;
  if (file->format->encoding != 1 && !(version && (version->major > 0 || version->minor >= 33)))
    return unsupported_number(message, "weight encoding", file->format->encoding);
  if (weights->n_residuals > MAX_BLOCKS)
    return failure(message, RK_BAD_INPUT, "%zu blocks are over the limit of %d",
                   weights->n_residuals, MAX_BLOCKS);
  return RK_OK;
}

static void decode_tower(Decoder *decoder, const Lc0__Weights *weights, rk_net *net) {
  snprintf(decoder->part, sizeof decoder->part, "tower");
  decode_conv(decoder, weights->input, (Expected){"input convolution", INPUT_PLANES, 0, 9},
              &net->input);
  const int channels = net->input.outputs;
  net->block_count = (int)weights->n_residuals;
  for (int i = 0; i < net->block_count; i++) {
    const Lc0__Residual *const stored = weights->residuals[i];
    Residual *const block = &net->blocks[i];
    snprintf(decoder->part, sizeof decoder->part, "block %d", i + 1);
    decode_conv(decoder, stored->first, (Expected){"first convolution", channels, 0, 9},
                &block->first);
    decode_conv(decoder, stored->second,
                (Expected){"second convolution", block->first.outputs, channels, 9},
                &block->second);
    const Lc0__Gate *const gate = stored->gate;
    if (!gate) continue;
    decode_dense(decoder, gate->squeeze_weights, gate->squeeze_biases,
                 (Expected){"squeeze", channels, 0, 1}, &block->squeeze);
    decode_dense(decoder, gate->excite_weights, gate->excite_biases,
                 (Expected){"excitation", block->squeeze.outputs, 2 * channels, 1}, &block->excite);
  }
}

// `dense` holds the weights and biases of the hidden layer, then of the output layer.
static void decode_head(Decoder *decoder, const char *part, const Lc0__Conv *embedding,
                        Lc0__Layer *const dense[4], int channels, int outputs, Head *head) {
  snprintf(decoder->part, sizeof decoder->part, "%s", part);
  decode_conv(decoder, embedding, (Expected){"convolution", channels, 0, 1}, &head->embedding);
  decode_dense(decoder, dense[0], dense[1],
               (Expected){"hidden layer", head->embedding.outputs, 0, 64}, &head->hidden);
  decode_dense(decoder, dense[2], dense[3],
               (Expected){"output layer", head->hidden.outputs, outputs, 1}, &head->output);
}

static rk_status decode_net(const Lc0__Net *file, rk_net *net, rk_message *message) {
  const Lc0__Architecture *const kind = file->format->architecture;
  const Lc0__Weights *const w = file->weights;
  Decoder decoder = {.message = message};
  net->activation = kind->activation ? ACTIVATION_MISH : ACTIVATION_RELU;
  decode_tower(&decoder, w, net);
  const int channels = net->input.outputs;

  snprintf(decoder.part, sizeof decoder.part, "policy head");
  decode_conv(&decoder, w->policy_hidden, (Expected){"first convolution", channels, 0, 9},
              &net->policy_hidden);
  decode_conv(
      &decoder, w->policy_output,
      (Expected){"second convolution", net->policy_hidden.outputs, STORED_POLICY_CHANNELS, 9},
      &net->policy_output);
  net->policy_output.outputs = POLICY_CHANNELS;

  Lc0__Layer *const value[] = {w->value_hidden_weights, w->value_hidden_biases,
                               w->value_output_weights, w->value_output_biases};
  Lc0__Layer *const moves_left[] = {w->moves_left_hidden_weights, w->moves_left_hidden_biases,
                                    w->moves_left_output_weights, w->moves_left_output_biases};
  decode_head(&decoder, "value head", w->value_embedding, value, channels, kind->value == 2 ? 3 : 1,
              &net->value);
  if (kind->moves_left)
    decode_head(&decoder, "moves-left head", w->moves_left_embedding, moves_left, channels, 1,
                &net->moves_left);
  return decoder.status;
}

static rk_status parse_net(Contents contents, rk_net *net, rk_message *message) {
  if (contents.length > 1 && strchr("12", contents.bytes[0]) && strchr("\r\n", contents.bytes[1]) &&
      contents.bytes[0])
    return unsupported(message, "Lc0's old text format");
  Lc0__Net *const file = lc0__net__unpack(NULL, contents.length, contents.bytes);
  rk_status status = file && file->magic == MAGIC
                         ? check_architecture(file, message)
                         : failure(message, RK_BAD_INPUT, "not an Lc0 weights file, or cut short");
  if (status == RK_OK) status = decode_net(file, net, message);
  if (file) lc0__net__free_unpacked(file, NULL);
  return status;
}

rk_status rk_net_load(const char *path, rk_net **net, rk_message *message) {
  Contents contents = {0};
  *net = calloc(1, sizeof **net);
  rk_status status = *net ? read_contents(path, &contents, message) : out_of_memory(message);
  if (status == RK_OK) status = parse_net(contents, *net, message);
  free(contents.bytes);
  if (status == RK_OK) return RK_OK;
  rk_net_free(*net);
  *net = NULL;
  return failure(message, status, "%s: %s", path, message->text);
}

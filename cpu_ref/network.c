// A residual network for one position, in fp32 on OpenBLAS. Values are [channel][square].
#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cpu_ref/ref.h"

// Every array has room for the largest layer. Only the pages in use are ever touched.
typedef struct {
  float planes[INPUT_PLANES][64];
  float tower[MAX_CHANNELS * 64], inner[MAX_CHANNELS * 64], branch[MAX_CHANNELS * 64];
  float patches[MAX_CHANNELS * 9 * 64];
} Scratch;

static float activated(float x, Activation activation) {
  if (activation == ACTIVATION_MISH) return x * tanhf(log1pf(expf(x)));
  return activation == ACTIVATION_RELU && x < 0 ? 0 : x;
}

static void convolve(const Layer *layer, const float *input, Activation activation, float *output,
                     float *patches) {
  // patches[channel][tap][square] is the input that a square sees through a tap.
  const int depth = layer->inputs * layer->taps;
  for (int square = 0; square < 64; square++) {
    for (int tap = 0; tap < layer->taps; tap++) {
      const int seen = layer->taps == 1 ? square : ref_step(square, tap % 3 - 1, tap / 3 - 1);
      for (int channel = 0; channel < layer->inputs; channel++)
        patches[(channel * layer->taps + tap) * 64 + square] =
            seen == REF_NONE ? 0 : input[channel * 64 + seen];
    }
  }
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, layer->outputs, 64, depth, 1,
              layer->weights, depth, patches, 64, 0, output, 64);
  for (int i = 0; i < layer->outputs * 64; i++)
    output[i] = activated(output[i] + layer->biases[i / 64], activation);
}

static void dense(const Layer *layer, const float *input, Activation activation, float *output) {
  const int depth = layer->inputs * layer->taps;
  memcpy(output, layer->biases, layer->outputs * sizeof *output);
  cblas_sgemv(CblasRowMajor, CblasNoTrans, layer->outputs, depth, 1, layer->weights, depth, input,
              1, 1, output, 1);
  for (int i = 0; i < layer->outputs; i++) output[i] = activated(output[i], activation);
}

static void squeeze_and_excite(const Residual *block, Activation activation, float *branch) {
  const int channels = block->squeeze.inputs;
  float means[MAX_CHANNELS] = {0}, squeezed[MAX_CHANNELS], gates[2 * MAX_CHANNELS];
  for (int i = 0; i < channels * 64; i++) means[i / 64] += branch[i] / 64;
  dense(&block->squeeze, means, activation, squeezed);
  dense(&block->excite, squeezed, ACTIVATION_NONE, gates);
  for (int i = 0; i < channels * 64; i++)
    branch[i] = branch[i] / (1 + expf(-gates[i / 64])) + gates[channels + i / 64];
}

static void run_tower(const rk_net *net, Scratch *s) {
  convolve(&net->input, (const float *)s->planes, net->activation, s->tower, s->patches);
  for (const Residual *block = net->blocks; block < net->blocks + net->block_count; block++) {
    convolve(&block->first, s->tower, net->activation, s->inner, s->patches);
    convolve(&block->second, s->inner, ACTIVATION_NONE, s->branch, s->patches);
    if (block->squeeze.outputs > 0) squeeze_and_excite(block, net->activation, s->branch);
    for (int i = 0; i < net->input.outputs * 64; i++)
      s->tower[i] = activated(s->tower[i] + s->branch[i], net->activation);
  }
}

static void run_head(const rk_net *net, const Head *head, Activation last, Scratch *s,
                     float *output) {
  convolve(&head->embedding, s->tower, net->activation, s->inner, s->patches);
  dense(&head->hidden, s->inner, net->activation, s->branch);
  dense(&head->output, s->branch, last, output);
}

static void softmax(float *values, int count) {
  float largest = -INFINITY, total = 0;
  for (int i = 0; i < count; i++) largest = fmaxf(largest, values[i]);
  for (int i = 0; i < count; i++) total += expf(values[i] - largest);
  for (int i = 0; i < count; i++) values[i] = expf(values[i] - largest) / total;
}

// Searches the policy head's channels for the one that moves from `from` to `to`.
static int policy_channel(int from, int to, char promotion) {
  static const int lines[8][2] = {{0, 1},  {1, 1},   {1, 0},  {1, -1},
                                  {0, -1}, {-1, -1}, {-1, 0}, {-1, 1}};
  static const int jumps[8][2] = {{1, 2},   {2, 1},   {2, -1}, {1, -2},
                                  {-1, -2}, {-2, -1}, {-2, 1}, {-1, 2}};
  int channel = 0;
  if (promotion && promotion != 'N') {
    for (channel = 64;
         ref_step(from, (channel - 64) / 3 - 1, 1) != to || "RBQ"[(channel - 64) % 3] != promotion;)
      channel++;
    return channel;
  }
  for (; channel < 56; channel++) {
    const int *const line = lines[channel / 7], distance = channel % 7 + 1;
    if (ref_step(from, line[0] * distance, line[1] * distance) == to) return channel;
  }
  while (channel < 63 && ref_step(from, jumps[channel - 56][0], jumps[channel - 56][1]) != to)
    channel++;
  return channel;
}

static size_t run_policy(const rk_net *net, const RefBoard *board, Scratch *s,
                         rk_policy_entry *policy) {
  convolve(&net->policy_hidden, s->tower, net->activation, s->inner, s->patches);
  convolve(&net->policy_output, s->inner, ACTIVATION_NONE, s->branch, s->patches);
  RefMove moves[REF_MAX_MOVES];
  float shares[REF_MAX_MOVES];
  const int count = ref_legal_moves(board, moves), turn = board->black ? 56 : 0;
  for (int i = 0; i < count; i++) {
    const int from = moves[i].from ^ turn, to = moves[i].to ^ turn;
    shares[i] = s->branch[policy_channel(from, to, moves[i].promotion) * 64 + from];
    policy[i] = (rk_policy_entry){.logit = shares[i], .move = ref_public_move(moves[i])};
  }
  softmax(shares, count);
  for (int i = 0; i < count; i++) policy[i].probability = shares[i];
  return count;
}

bool ref_evaluate(const rk_net *net, const rk_game *game, rk_history fill,
                  rk_evaluation *evaluation, rk_policy_entry *policy) {
  Scratch *const s = malloc(sizeof *s);
  if (!s || !ref_planes(game, fill, s->planes)) {
    free(s);
    return false;
  }
  run_tower(net, s);
  const RefBoard board = ref_last_board(game);
  *evaluation = (rk_evaluation){.policy = policy, .move_count = run_policy(net, &board, s, policy)};
  if (rk_net_has_wdl(net)) {
    run_head(net, &net->value, ACTIVATION_NONE, s, evaluation->wdl);
    softmax(evaluation->wdl, 3);
    evaluation->q = evaluation->wdl[0] - evaluation->wdl[2];
  } else {
    run_head(net, &net->value, ACTIVATION_NONE, s, &evaluation->q);
    if (isfinite(evaluation->q)) evaluation->q = tanhf(evaluation->q);
  }
  if (rk_net_has_moves_left(net))
    run_head(net, &net->moves_left, ACTIVATION_RELU, s, &evaluation->moves_left);
  free(s);
  return true;
}

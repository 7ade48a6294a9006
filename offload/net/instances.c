// Chooses the instance of a kernel for a dtype or a width.
#include "offload/net/instances.h"

#include "src/core/array.h"

static const struct {
  const GemmInstance *gemm;
  LayerLauncher *apply_layer;
  AttentionLauncher *attend;
  QkvAttentionLauncher *fused_qkv_attention;
  FeedForwardLauncher *fused_feed_forward;
} BY_DTYPE[DTYPE_COUNT] = {[DTYPE_FP32] = {&gemm_fp32, apply_layer_fp32, attend_fp32},
                           [DTYPE_FP16] = {&gemm_fp16, apply_layer_fp16, attend_fp16,
                                           fused_qkv_attention_fp16, fused_feed_forward_fp16},
                           [DTYPE_INT8] = {&gemm_int8, apply_layer_int8, NULL,
                                           fused_qkv_attention_int8, fused_feed_forward_int8}};

static const struct {
  int channels;
  bool int8;
  const GemmInstance *gemm;
  TowerLauncher *run;
} TOWERS[] = {
    {64, false, &gemm_64, run_tower_64},
    {128, false, &gemm_128, run_tower_128},
    {256, false, &gemm_256, run_tower_256},
    {64, true, &gemm_64_int8, run_tower_64_int8},
    {128, true, &gemm_128_int8, run_tower_128_int8},
    {256, true, &gemm_256_int8, run_tower_256_int8},
};

GemmKernel layer_kernel(const Device *device, Dtype dtype) {
  const GemmInstance *const gemm = BY_DTYPE[dtype].gemm;
  return (GemmKernel){gemm, gemm->shape(device), dtype};
}

GemmKernel tower_kernel(const Device *device, Dtype dtype, int channels) {
  for (size_t i = 0; i < LENGTH(TOWERS); i++) {
    if (channels > TOWERS[i].channels || TOWERS[i].int8 != (dtype == DTYPE_INT8)) continue;
    const GemmShape shape = TOWERS[i].gemm->shape(device);
    if (shape.block_m > 0 && (size_t)shape.element_bytes >= dtype_size(dtype))
      return (GemmKernel){TOWERS[i].gemm, shape, dtype};
  }
  return (GemmKernel){0};
}

void pack_weights(const Device *device, const GemmKernel *kernel, RawWeights raw,
                  const PackedLayer *packed) {
  TIMED_KERNEL(device);
  kernel->instance->pack(device, raw, kernel->dtype, packed);
}

void apply_layer(const Device *device, const GemmKernel *kernel, const PackedLayer *layer,
                 LayerInput input, Epilogue epilogue) {
  TIMED_KERNEL(device);
  BY_DTYPE[kernel->dtype].apply_layer(device, kernel->shape, layer, input, epilogue);
}

void run_tower(const Device *device, const GemmKernel *kernel, Tower tower,
               const History *histories, uint32_t count) {
  for (size_t i = 0; i < LENGTH(TOWERS); i++)
    if (TOWERS[i].gemm == kernel->instance) TOWERS[i].run(device, kernel, tower, histories, count);
}

void attend(const Device *device, Dtype dtype, const AttentionBatch *batch) {
  TIMED_KERNEL(device);
  BY_DTYPE[dtype].attend(device, batch);
}

void fused_qkv_attention(const Device *device, const GemmKernel *kernel, const PackedLayer *layer,
                         LayerInput input, const AttentionBatch *batch) {
  TIMED_KERNEL(device);
  BY_DTYPE[kernel->dtype].fused_qkv_attention(device, kernel->shape, layer, input, batch);
}

void fused_feed_forward(const Device *device, const GemmKernel *kernel, const FusedFeedForward *f) {
  TIMED_KERNEL(device);
  BY_DTYPE[kernel->dtype].fused_feed_forward(device, kernel->shape, f);
}

// The instances of the kernels that are built on a GEMM. Tile sizes are compile-time constants, so
// each instance is a file that sets them and includes the kernel's header.
#pragma once

#include "offload/net/kernels.h"

typedef void LayerLauncher(const Device *device, GemmShape shape, const PackedLayer *layer,
                           LayerInput input, Epilogue epilogue);
typedef void AttentionLauncher(const Device *device, const AttentionBatch *batch);
typedef void QkvAttentionLauncher(const Device *device, GemmShape shape, const PackedLayer *layer,
                                  LayerInput input, const AttentionBatch *batch);
typedef void FeedForwardLauncher(const Device *device, GemmShape shape, const FusedFeedForward *f);
typedef void TowerLauncher(const Device *device, const GemmKernel *kernel, Tower tower,
                           const History *histories, uint32_t count);

LayerLauncher apply_layer_fp32, apply_layer_fp16, apply_layer_int8;
AttentionLauncher attend_fp32, attend_fp16;
QkvAttentionLauncher fused_qkv_attention_fp16, fused_qkv_attention_int8;
FeedForwardLauncher fused_feed_forward_fp16, fused_feed_forward_int8;
TowerLauncher run_tower_64, run_tower_128, run_tower_256;
TowerLauncher run_tower_64_int8, run_tower_128_int8, run_tower_256_int8;

extern const GemmInstance gemm_fp32, gemm_fp16, gemm_int8, gemm_64, gemm_128, gemm_256;
extern const GemmInstance gemm_64_int8, gemm_128_int8, gemm_256_int8;

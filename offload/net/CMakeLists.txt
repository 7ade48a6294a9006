target_sources(number_kernels PRIVATE attention_fp16.c attention_fp32.c feed_forward_fp16.c feed_forward_int8.c
               input.c layer_fp16.c layer_fp32.c layer_int8.c norm.c output.c persistent.c qkv_attention_fp16.c
               qkv_attention_int8.c quantise.c squeeze_excite.c statistics.c tower_64.c tower_128.c tower_256.c
               tower_64_int8.c tower_128_int8.c tower_256_int8.c)
target_sources(librookery PRIVATE calibrate.c evaluator.c instances.c model.c pack.c plan.c round_weights.c run.c
               scales.c schedule.c steps.c worker.c)
# With fused multiply-adds in the norm, a result on Intel's device depends on its place in the batch.
if(CMAKE_C_COMPILER_ID STREQUAL "IntelLLVM")
  set_source_files_properties(norm.c TARGET_DIRECTORY number_kernels
                              PROPERTIES COMPILE_OPTIONS "-ffp-contract=off;-Wno-overriding-option")
endif()

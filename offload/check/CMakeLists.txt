target_sources(kernels PRIVATE grid_barrier.c primitives.c)
target_sources(number_kernels PRIVATE numbers.c)
target_sources(librookery PRIVATE checks.c gemm.c int8.c)

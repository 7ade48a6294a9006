target_sources(kernels PRIVATE attention.c input.c layers.c norm.c output.c tower.c)
target_sources(librookery PRIVATE evaluator.c model.c pack.c plan.c)

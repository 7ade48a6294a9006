target_sources(kernels PRIVATE attention.c input.c layers.c output.c)
target_sources(librookery PRIVATE evaluator.c model.c plan.c)

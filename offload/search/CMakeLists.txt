target_sources(number_kernels PRIVATE backup.c expand.c graft.c hashed.c report.c select.c)
target_sources(librookery PRIVATE forest.c layout.c)

target_sources(librookery PRIVATE results.c roots.c search.c)

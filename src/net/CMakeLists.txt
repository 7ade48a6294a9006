# The built-in network is embedded unpacked, so that loading it needs no copy.
set(unpacked ${PROJECT_BINARY_DIR}/generated/builtin.pb)
add_custom_command(OUTPUT ${unpacked} DEPENDS builtin.pb.gz VERBATIM
                   COMMAND gzip -dc ${CMAKE_CURRENT_SOURCE_DIR}/builtin.pb.gz > ${unpacked})
add_library(builtin_net OBJECT builtin.c)
target_compile_definitions(builtin_net PRIVATE BUILTIN_NET_PATH="${unpacked}")
set_source_files_properties(builtin.c PROPERTIES OBJECT_DEPENDS ${unpacked})
target_sources(librookery PRIVATE $<TARGET_OBJECTS:builtin_net>)

cmake_minimum_required(VERSION 3.22)

set(ROOKERY_OFFLOAD auto CACHE STRING "auto, all, none, x86_64, spir64, or GPU architectures such as sm_90;gfx90a")
set(ROOKERY_WITHOUT_GPU none CACHE STRING "What auto takes on a machine with no GPU: none or x86_64")
set(ROOKERY_DEVICE_FLAGS "" CACHE STRING "Flags for the device compile alone")
set(ROOKERY_CPU native CACHE STRING "The -march of the host code, portable, or empty for the compiler's default")
set(ROOKERY_CUDA_PATH "" CACHE PATH "A CUDA toolkit; found if empty")
option(ROOKERY_INTRINSICS "Use a GPU's lane and matrix instructions" ON)
option(ROOKERY_MPI "Build rookery-mpi, if MPI is found" ON)
option(ROOKERY_SYZYGY "Let the commands read Syzygy tables, if Fathom is found" ON)
option(ROOKERY_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(ROOKERY_KEEP_IR "Keep AMD's optimised IR beside device_code.o" OFF)
option(ROOKERY_WERROR "Treat warnings as errors" OFF)
option(ROOKERY_TESTS "Build the tests" ON)
set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type")

# Chooses the targets and the compiler, so it comes before project().
include(cmake/Toolchain.cmake)
project(rookery VERSION 0.1.0 LANGUAGES C DESCRIPTION "Chess move generation, perft, Lc0 networks and search, on GPUs and CPUs")
include(cmake/Cpu.cmake)
include(cmake/Offload.cmake)

set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # one compile serves both forms of the library
include_directories(. src/include ${PROJECT_BINARY_DIR}/generated)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-missing-field-initializers
                    $<$<BOOL:${ROOKERY_WERROR}>:-Werror>)

find_package(PkgConfig REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET jansson libprotobuf-c libzstd openblas sqlite3 zlib)
pkg_check_modules(xml REQUIRED IMPORTED_TARGET libxml-2.0)
find_package(Iconv REQUIRED)
find_package(Threads REQUIRED)
find_program(PROTOC protoc REQUIRED)
find_program(PROTOC_GEN_C protoc-gen-c REQUIRED)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
add_executable(make_tables offload/chess/make_tables.c)
target_compile_options(make_tables PRIVATE -O2)
add_custom_command(OUTPUT generated/attack_tables.c
                   COMMAND make_tables generated/attack_tables.c DEPENDS make_tables)
add_custom_command(OUTPUT generated/weights.pb-c.c generated/weights.pb-c.h
                   COMMAND ${PROTOC} --plugin=${PROTOC_GEN_C} --proto_path=${PROJECT_SOURCE_DIR}/src/net
                           --c_out=generated weights.proto
                   DEPENDS src/net/weights.proto)

# What diff's records and the benchmark's results say about this build.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
string(JOIN " " build_flags ${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${build_type}} ${host_flags} ${offload_flags}
       -DROOKERY_INTRINSICS=${ROOKERY_INTRINSICS})
string(REGEX REPLACE " --cuda-path=[^ ]*" "" build_flags "${build_flags}")
string(REGEX REPLACE "([\"\\\\])" "\\\\\\1" build_flags "${build_flags}")
file(CONFIGURE OUTPUT generated/build_facts.h CONTENT [[
#define BUILD_COMPILER "@CMAKE_C_COMPILER_ID@ @CMAKE_C_COMPILER_VERSION@"
#define BUILD_FLAGS "@build_flags@"
]] @ONLY)

# Only the files that hold target regions or device data are compiled for the devices.
add_library(kernels OBJECT
  generated/attack_tables.c
  offload/chess/list.c
  offload/perft/expand.c offload/perft/leaf.c offload/perft/last_ply.c offload/perft/merge.c
  offload/perft/sort.c)
target_link_libraries(kernels PRIVATE offload)

# The kernels that use fp16, which GCC compiles for the host alone.
add_library(number_kernels OBJECT)
target_link_libraries(number_kernels PRIVATE offload)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  set_property(TARGET number_kernels PROPERTY C_COMPILER_LAUNCHER ${PROJECT_SOURCE_DIR}/cmake/host_only.sh)
endif()

# What reads users' files, which the fuzzers build again.
set(parser_sources
  src/core/count.c src/core/network.c src/core/position.c
  src/chess/epd.c src/chess/fen.c src/chess/game.c src/chess/label.c src/chess/operation.c
  src/chess/pgn.c src/chess/pgn_game.c src/chess/pgn_tags.c src/chess/pgn_trailer.c src/chess/repetition.c
  src/chess/encoding.c src/chess/san.c src/chess/solution.c src/chess/tokens.c src/chess/transcript.c
  src/io/reader.c src/io/record.c src/io/records.c src/io/table.c src/io/text_file.c src/io/unpack.c
  src/net/body.c src/net/decode.c src/net/foreign.c src/net/heads.c src/net/load.c)

# Helpers with no chess in them. The library and the programs each link their own copy.
add_library(utilities STATIC src/core/limits.c src/core/message.c src/core/program.c src/io/csv.c
            src/io/file_identity.c src/io/file_lock.c src/io/npy.c src/io/output.c src/io/whole_file.c)
target_link_libraries(utilities PUBLIC openmp)

# The whole library with nothing hidden, for the unit tests and the like.
add_library(librookery STATIC ${parser_sources}
  cpu_ref/endgame_generator.c cpu_ref/endgame_lookup.c
  cpu_ref/backend.c cpu_ref/blas.c cpu_ref/body.c cpu_ref/heads.c cpu_ref/layers.c cpu_ref/perft.c
  cpu_ref/planes.c cpu_ref/rules.c cpu_ref/tree_batch.c cpu_ref/leaves.c cpu_ref/puct.c
  cpu_ref/proofs.c
  generated/weights.pb-c.c
  cpu_ref/env.c src/diff/env.c
  offload/backend.c
  offload/perft/chunks.c offload/perft/expansion.c offload/perft/perft.c offload/perft/sample.c
  offload/perft/subdivide.c offload/perft/unique.c offload/perft/walk.c
  src/backend.c
  src/core/build.c src/core/endgame_table.c
  src/bench/bench.c src/bench/endgames.c src/bench/public.c src/bench/search.c src/bench/workloads.c
  src/diff/answers.c src/diff/ask.c src/diff/batch_sizes.c src/diff/cases.c src/diff/compare.c
  src/diff/diagnose.c src/diff/diff.c
  src/diff/endgames.c src/diff/engine.c src/diff/engine_output.c src/diff/engine_suite.c
  src/diff/features.c src/diff/games.c src/diff/placement.c src/diff/public.c
  src/diff/recording.c src/diff/round.c src/diff/rounding.c
  src/diff/search.c src/diff/trace_network.c src/diff/trace_position.c
  src/diff/trace_search.c src/diff/tracer.c
  src/net/random_net.c
  src/play/game.c src/play/export.c src/play/game_pool.c src/play/selfplay.c src/play/training.c
  src/perft/checkpoint.c src/perft/distribute.c src/perft/run.c src/perft/split.c src/perft/suite.c
  src/perft/task.c)
add_subdirectory(offload/check)
add_subdirectory(offload/endgames)
add_subdirectory(src/endgames)
add_subdirectory(offload/env)
add_subdirectory(src/env)
add_subdirectory(offload/net)
add_subdirectory(offload/platform)
add_subdirectory(offload/probe)
add_subdirectory(src/net)
add_subdirectory(offload/search)
add_subdirectory(src/search)
add_kernels(librookery kernels number_kernels)
set_target_properties(librookery PROPERTIES OUTPUT_NAME rookery)
list(JOIN rookery_targets "," target_names)
set_source_files_properties(src/core/build.c PROPERTIES COMPILE_DEFINITIONS ROOKERY_TARGETS="${target_names}")
target_link_libraries(librookery PUBLIC utilities openmp PkgConfig::libraries Iconv::Iconv Threads::Threads m ${CMAKE_DL_LIBS})
include(cmake/Shared.cmake)

include(cmake/Programs.cmake)
include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(python)
endif()

add_executable(eval_rate bench/eval_rate.c)
target_link_libraries(eval_rate PRIVATE librookery)

if(ROOKERY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

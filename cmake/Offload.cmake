# The flags of the chosen toolchain, as two interface libraries:
#   openmp    for all of Rookery's code
#   offload   also, for files with target regions, whose object libraries go to add_kernels

# CMake would drop a repeated word such as -Xarch_device, were the words not one SHELL: item.
function(as_one_item result)
  set(words ${ARGN})
  list(TRANSFORM words REPLACE "^(.+)$" "\"\\1\"")
  list(JOIN words " " text)
  set(${result} "SHELL:${text}" PARENT_SCOPE)
endfunction()

set(host_flags -fopenmp -fno-math-errno)
set(host_link -fopenmp)
set(link_flags ${toolchain_flags})
set(runtime_folders ${toolchain_folder})
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  # These warn of vectors passed to inline functions or filled by lanes, and of text cut on purpose.
  list(APPEND host_flags -Wno-psabi -Wno-maybe-uninitialized -Wno-format-truncation)
  list(APPEND host_flags -fno-semantic-interposition) # or it would inline no function that is not static
elseif(rookery_targets MATCHES "sm_|gfx")
  list(APPEND link_flags -Rpass-missed=openmp-opt) # tools/check_kernels.py reads these remarks
endif()
if(ROOKERY_CPU)
  list(APPEND host_flags -march=${ROOKERY_CPU})
endif()
if(ROOKERY_SANITIZE)
  if(rookery_targets MATCHES "sm_|gfx")
    message(FATAL_ERROR "ROOKERY_SANITIZE needs ROOKERY_OFFLOAD=none or x86_64")
  endif()
  # Their checks keep some loops from being unrolled as asked.
  list(APPEND host_flags -fsanitize=address,undefined -fno-sanitize-recover=all -g -Wno-pass-failed)
  if(rookery_targets STREQUAL "x86_64")
    # The device's code is a shared library, and -fsanitize would link static start-up code into it.
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libclang_rt.asan-x86_64.so
                    OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
    cmake_path(GET runtime PARENT_PATH runtime_folder)
    list(APPEND host_link -Wl,--push-state,--no-as-needed,${runtime},--pop-state)
    list(APPEND runtime_folders ${runtime_folder})
    list(APPEND link_flags -Xoffload-linker -z -Xoffload-linker undefs)
  else()
    list(APPEND host_link -fsanitize=address,undefined)
  endif()
endif()

separate_arguments(device_flags UNIX_COMMAND "${ROOKERY_DEVICE_FLAGS}")
if(rookery_targets STREQUAL "x86_64")
  list(APPEND device_flags -DROOKERY_CPU_DEVICE_PASS)
  list(APPEND link_flags -Xoffload-linker -lomp -Xoffload-linker -lm)
endif()
set(offload_flags ${toolchain_flags})
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  list(TRANSFORM device_flags PREPEND -foffload-options=)
  list(APPEND offload_flags ${device_flags})
  list(APPEND link_flags ${device_flags})
elseif(NOT rookery_targets STREQUAL "none")
  # Clang 19's OpenMP optimiser runs before inlining, and there it loses a callee's writes to a
  # local that a loop also reads: `while (set) take_bit(&set)` never ends. So it is off when
  # compiling. On GPUs it runs at link time instead, when no such call is left.
  list(APPEND offload_flags -mllvm -openmp-opt-disable)
  foreach(flag IN LISTS device_flags)
    list(APPEND offload_flags -Xarch_device ${flag})
  endforeach()
endif()

list(GET rookery_targets 0 first_target)
add_library(openmp INTERFACE)
target_compile_options(openmp INTERFACE ${host_flags})
target_compile_definitions(openmp INTERFACE ROOKERY_INTRINSICS=$<BOOL:${ROOKERY_INTRINSICS}>
                           ROOKERY_OFFLOADS=$<NOT:$<STREQUAL:${first_target},none>>)
target_link_options(openmp INTERFACE ${host_link})
target_link_directories(openmp INTERFACE ${runtime_folders}) # which also gives an rpath

add_library(offload INTERFACE)
as_one_item(offload_item ${offload_flags})
target_compile_options(offload INTERFACE ${offload_item})
target_link_libraries(offload INTERFACE openmp)

# add_kernels(LIBRARY OBJECT_LIBRARY...) gives a static library its kernels.
#
# Clang takes a minute to link a GPU's code. So it does that once, into the ordinary object
# device_code.o, which registers its images when it is loaded. Later links need no offload flags.
function(add_kernels library)
  list(TRANSFORM ARGN REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
  as_one_item(link_item -fopenmp ${link_flags})
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU" OR rookery_targets STREQUAL "none")
    target_sources(${library} INTERFACE ${objects}) # as device code in an archive is left out
    target_link_options(${library} INTERFACE ${link_item})
    return()
  endif()
  add_executable(device_code ${objects})
  set_target_properties(device_code PROPERTIES SUFFIX .o LINKER_LANGUAGE C)
  target_link_options(device_code PRIVATE -r -fPIC -L${toolchain_folder} ${link_item})
  target_link_libraries(device_code PRIVATE ${toolchain_objects})
  set(linked ${CMAKE_CURRENT_BINARY_DIR}/device_code.o)
  set_source_files_properties(${linked} PROPERTIES GENERATED ON)
  target_sources(${library} PRIVATE ${linked})
  add_dependencies(${library} device_code)
  target_link_libraries(${library} PUBLIC omptarget)
endfunction()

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

set(host_flags ${toolchain_openmp} -fno-math-errno)
set(host_link ${toolchain_openmp})
set(link_flags ${toolchain_flags})
set(runtime_folders ${toolchain_folder})
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  # These warn of vectors passed to inline functions or filled by lanes, and of text cut on purpose.
  list(APPEND host_flags -Wno-psabi -Wno-maybe-uninitialized -Wno-format-truncation)
  list(APPEND host_flags -fno-semantic-interposition) # or it would inline no function that is not static
elseif(CMAKE_C_COMPILER_ID STREQUAL "IntelLLVM")
  list(PREPEND host_flags -fp-model=precise) # its default reorders sums and assumes that there is no NaN
  list(APPEND host_flags -mllvm -loopopt=0) # its loop optimiser miscompiles src/diff/placement.c
elseif(rookery_targets MATCHES "sm_|gfx")
  list(APPEND link_flags -Rpass-missed=openmp-opt) # tools/check_kernels.py reads these remarks
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  list(APPEND link_flags -Wl,--wrapper-jobs=${cores}) # one for each image
endif()
if(ROOKERY_CPU)
  list(APPEND host_flags -march=${ROOKERY_CPU})
endif()
if(ROOKERY_SANITIZE)
  if(rookery_targets MATCHES "sm_|gfx|spir64")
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
if("-mwavefrontsize64" IN_LIST device_flags)
  message(FATAL_ERROR "-mwavefrontsize64 is not supported: the kernels take each GPU's default wavefront size")
endif()
if(rookery_targets STREQUAL "x86_64")
  list(APPEND device_flags -DROOKERY_CPU_DEVICE_PASS)
  list(APPEND link_flags -Xoffload-linker -lomp -Xoffload-linker -lm)
endif()
set(offload_flags ${toolchain_flags})
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  list(TRANSFORM device_flags PREPEND -foffload-options=)
  list(APPEND offload_flags ${device_flags})
  list(APPEND link_flags ${device_flags})
elseif(rookery_targets STREQUAL "spir64")
  if(device_flags)
    set(offload_flags "-fopenmp-targets=spir64=${ROOKERY_DEVICE_FLAGS}")
  endif()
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
                           ROOKERY_OFFLOADS=$<NOT:$<STREQUAL:${first_target},none>>
                           ROOKERY_CUDA_VERSION=${toolchain_cuda})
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
  as_one_item(link_item ${toolchain_openmp} ${link_flags})
  if(NOT CMAKE_C_COMPILER_ID STREQUAL "Clang" OR rookery_targets STREQUAL "none")
    target_sources(${library} INTERFACE ${objects}) # as device code in an archive is left out
    target_link_options(${library} INTERFACE ${link_item})
    return()
  endif()
  add_executable(device_code ${objects})
  if(CMAKE_C_COMPILER_VERSION VERSION_LESS 21 AND rookery_targets MATCHES "sm_.*sm_")
    target_sources(device_code PRIVATE offload/platform/runtime/images.c)
    target_link_options(device_code PRIVATE LINKER:--wrap=__tgt_register_lib)
  endif()
  if(CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 20 AND rookery_targets MATCHES "gfx")
    # By default nothing is inlined into a kernel of over 1,100 basic blocks, not even the barrier.
    target_link_options(device_code PRIVATE "SHELL:-Xoffload-linker-amdgcn-amd-amdhsa --plugin-opt=-amdgpu-inline-max-bb=100000")
  endif()
  if(CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 20 AND rookery_targets MATCHES "sm_")
    # The OpenMP optimiser's analysis does not converge on the network kernels, and its default of
    # 256 iterations makes the link several times as long.
    target_link_options(device_code PRIVATE "SHELL:-Xoffload-linker-nvptx64-nvidia-cuda --plugin-opt=-openmp-opt-max-iterations=32")
  endif()
  if(ROOKERY_KEEP_IR AND CMAKE_C_COMPILER_VERSION VERSION_LESS 20)
    target_link_options(device_code PRIVATE LINKER:--save-temps)
  elseif(ROOKERY_KEEP_IR AND rookery_targets MATCHES "gfx")
    # There, that option would give two files named expand.c one temporary file. lld's own writes
    # beside its output, which is in TMPDIR.
    target_link_options(device_code PRIVATE "SHELL:-Xoffload-linker-amdgcn-amd-amdhsa --save-temps=precodegen")
    set_property(TARGET device_code PROPERTY C_LINKER_LAUNCHER env TMPDIR=${CMAKE_CURRENT_BINARY_DIR})
    add_custom_command(TARGET device_code PRE_LINK COMMAND sh -c "rm -f device_code.o.*.bc" VERBATIM)
  endif()
  set_target_properties(device_code PROPERTIES SUFFIX .o LINKER_LANGUAGE C)
  target_link_options(device_code PRIVATE -r -fPIC $<$<BOOL:${toolchain_folder}>:-L${toolchain_folder}> ${link_item})
  target_link_libraries(device_code PRIVATE ${toolchain_objects})
  set(linked ${CMAKE_CURRENT_BINARY_DIR}/device_code.o)
  set_source_files_properties(${linked} PROPERTIES GENERATED ON)
  target_sources(${library} PRIVATE ${linked})
  add_dependencies(${library} device_code)
  target_link_libraries(${library} PUBLIC omptarget)
endfunction()

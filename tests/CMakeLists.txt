pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_executable(rookery_tests main.c support.c test_bench.c test_calm.c test_cases.c test_diff.c test_fen.c
               test_loader.c test_merge.c test_network.c test_perft.c test_public.c test_play.c test_records.c test_runs.c test_search.c
               test_rounding.c test_int8.c test_block_parts.c test_search_settings.c)
target_sources(rookery_tests PRIVATE test_endgames.c test_endgame_judges.c)
target_link_libraries(rookery_tests PRIVATE librookery PkgConfig::cmocka)
if(ROOKERY_SYZYGY AND FATHOM_LIBRARY AND FATHOM_INCLUDE_DIR)
  set_property(SOURCE test_endgame_judges.c PROPERTY COMPILE_DEFINITIONS ROOKERY_SYZYGY)
  target_include_directories(rookery_tests SYSTEM PRIVATE ${FATHOM_INCLUDE_DIR})
  target_link_libraries(rookery_tests PRIVATE ${FATHOM_LIBRARY})
endif()

set(root ${PROJECT_SOURCE_DIR})

# The library's rules without its kernels, which would wake a GPU at each start.
add_library(toy_rules OBJECT ${root}/cpu_ref/rules.c ${root}/src/core/count.c ${root}/src/core/message.c
            ${root}/src/core/position.c
            ${root}/src/chess/epd.c ${root}/src/chess/fen.c ${root}/src/chess/game.c ${root}/src/chess/label.c
            ${root}/src/chess/operation.c ${PROJECT_BINARY_DIR}/generated/attack_tables.c)
add_dependencies(toy_rules kernels) # which generates the tables
set_target_properties(toy_rules PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # the linter has seen them
add_executable(toy_engine toy_engine.c)
target_link_libraries(toy_engine PRIVATE toy_rules)

if(NOT ROOKERY_SANITIZE)
  add_library(scarce_memory MODULE scarce_memory.c)
  target_compile_options(scarce_memory PRIVATE -fno-builtin)
endif()

# The queries of GPUs, with mocks in place of the drivers and of the offload runtime.
add_library(mock_cuda MODULE mocks/cuda.c)
add_library(mock_hsa MODULE mocks/hsa.c)
add_library(mock_queries OBJECT ${runtime_sources} ${root}/src/core/message.c)
target_compile_options(mock_queries PRIVATE -UROOKERY_OFFLOADS -DROOKERY_OFFLOADS=1)
target_link_libraries(mock_queries PUBLIC openmp)
set_target_properties(mock_queries PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_executable(mock_report mocks/openmp.c mocks/report.c)
target_link_libraries(mock_report PRIVATE mock_queries PkgConfig::libraries ${CMAKE_DL_LIBS})
target_link_options(mock_report PRIVATE LINKER:--as-needed)
add_dependencies(mock_report mock_cuda mock_hsa)
add_test(NAME test_gpus.py COMMAND Python3::Interpreter tests/test_gpus.py $<TARGET_FILE:mock_report>
         WORKING_DIRECTORY ${root})

foreach(group IN ITEMS cases public fen records perft public_suites runs merge calm loader network
                       trained_networks rounding int8 block_parts endgames endgame_judges search search_settings play diff bench)
  add_test(NAME ${group} COMMAND rookery_tests ${group} WORKING_DIRECTORY ${root})
endforeach()

# The tests that a script marks @needs("NAME") are a test of their own, SCRIPT:NAME.
# A second argument names another Python.
function(add_script script)
  set(python Python3::Interpreter)
  if(ARGN)
    set(python ${ARGN})
  endif()
  set(command ${python} tests/${script} $<TARGET_FILE:rookery>)
  add_test(NAME ${script} COMMAND ${command} --needs= WORKING_DIRECTORY ${root})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(STRINGS ${script} needs REGEX "^ *@needs\\(")
  list(TRANSFORM needs REPLACE "^[^\"]*\"([^\"]*)\".*" "\\1")
  list(REMOVE_DUPLICATES needs)
  foreach(need IN LISTS needs)
    add_test(NAME ${script}:${need} COMMAND ${command} --needs=${need} WORKING_DIRECTORY ${root})
  endforeach()
endfunction()

foreach(script IN ITEMS command endgames runs eval accuracy builtin play match search_tables uci solutions annotate syzygy diff bench outputs resources limits user_files)
  add_script(test_${script}.py)
endforeach()

# The Python package needs NumPy and cffi, which may be the system's Python's and not the first one's.
execute_process(COMMAND ${Python3_EXECUTABLE} -c "import cffi, numpy" RESULT_VARIABLE lacking ERROR_QUIET)
set(package_python ${Python3_EXECUTABLE})
if(lacking AND EXISTS /usr/bin/python3)
  set(package_python /usr/bin/python3)
endif()
if(NOT ROOKERY_SANITIZE)
  foreach(script IN ITEMS package package_env package_read)
    add_script(test_${script}.py ${package_python})
  endforeach()
endif()
add_test(NAME test_train.py COMMAND Python3::Interpreter tests/test_train.py WORKING_DIRECTORY ${root})
add_test(NAME layers COMMAND Python3::Interpreter ${root}/tools/check_layers.py)
add_test(NAME test_layers.py COMMAND Python3::Interpreter ${root}/tests/test_layers.py)
add_executable(test_cgroups test_cgroups.c)
target_link_libraries(test_cgroups PRIVATE utilities PkgConfig::cmocka Threads::Threads)
add_test(NAME cgroups COMMAND test_cgroups)
add_executable(test_move_choice test_move_choice.c ${root}/src/cli/uci/temperature.c ${root}/src/cli/uci/time_manager.c)
target_link_libraries(test_move_choice PRIVATE PkgConfig::cmocka m)
add_test(NAME move_choice COMMAND test_move_choice)
if(NOT ROOKERY_SANITIZE) # whose library no plain program can load
  add_test(NAME test_install.py COMMAND Python3::Interpreter ${root}/tests/test_install.py ${PROJECT_BINARY_DIR})
endif()
get_directory_property(names TESTS)
set_tests_properties(${names} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT
                     LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.txt:print_suppressions=0)
list(FILTER names INCLUDE REGEX ":python-chess|^test_package")
set_property(TEST ${names} APPEND PROPERTY ENVIRONMENT PYTHONPATH=${root}/build/python:${PROJECT_BINARY_DIR}/python)

add_subdirectory(fuzz)

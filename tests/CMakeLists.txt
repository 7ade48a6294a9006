pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# One program holds every group, because each link compiles the device code again.
add_executable(rookery_tests main.c support.c test_calm.c test_compare.c test_fen.c test_loader.c
               test_network.c test_perft.c test_records.c)
target_link_libraries(rookery_tests PRIVATE librookery PkgConfig::cmocka)

foreach(group IN ITEMS fen records perft calm loader network compare)
  add_test(NAME ${group} COMMAND rookery_tests ${group} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
add_test(NAME command COMMAND Python3::Interpreter tests/test_command.py $<TARGET_FILE:rookery>
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_test(NAME eval COMMAND Python3::Interpreter tests/test_eval.py $<TARGET_FILE:rookery>
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
get_directory_property(names TESTS)
set_tests_properties(${names} PROPERTIES TIMEOUT 600 ENVIRONMENT
                     LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.txt:print_suppressions=0)

add_subdirectory(fuzz)

# The C examples, as a project that uses an installed Rookery:
#   cmake -S examples -B DIR -DCMAKE_PREFIX_PATH=PREFIX && cmake --build DIR
cmake_minimum_required(VERSION 3.22)
project(rookery_examples LANGUAGES C)
find_package(Rookery 0.1 REQUIRED)

foreach(name IN ITEMS evaluate perft)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE Rookery::rookery)
endforeach()

# A tree with the shape of LLVM's build: a generator, a library and a program named clang.
cmake_minimum_required(VERSION 3.20)
project(Miniature CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
include_directories(include ${CMAKE_BINARY_DIR})
if(LLVM_ENABLE_ASSERTIONS)
  add_compile_options(-UNDEBUG)
endif()

add_executable(generator tools/generator.cpp)
add_custom_command(
  OUTPUT Table.inc
  COMMAND generator ${CMAKE_SOURCE_DIR}/lib/Table.td Table.inc
  DEPENDS generator lib/Table.td)
add_custom_target(tables DEPENDS Table.inc)

file(GLOB sources lib/*.cpp)
add_library(Core STATIC ${sources})
add_dependencies(Core tables)
add_executable(clang tools/clang.cpp)
target_link_libraries(clang Core)

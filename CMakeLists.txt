cmake_minimum_required(VERSION 3.22)
project(tvtriage VERSION 0.1.0
        DESCRIPTION "Finds out why the candidates of a kernel tuning run fail"
        LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)
# GCC takes each file of such a unit for a header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# By default GCC stops inlining early in a unit that large, which slows the log readers by a seventh.
set(inline_freely $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=200>)

# With paths made relative, the wheel's build reuses the objects of any other checkout.
find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${CCACHE_PROGRAM}")
endif()

option(BUILD_TESTING "Build the unit tests" ON)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)
add_subdirectory(base)
add_subdirectory(bundle)
add_subdirectory(python)
add_subdirectory(capture)
add_subdirectory(triage)
add_subdirectory(replay)
add_subdirectory(report)
add_subdirectory(export)
add_subdirectory(tuners)
add_subdirectory(cli)
include(cmake/Install.cmake)

option(BUILD_FUZZER "Link the libFuzzer target; needs Clang" OFF)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

cmake_minimum_required(VERSION 3.22)
project(harken VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Speech-to-text on any GPU or CPU")

option(HARKEN_ENGINE "Build the speech engine and the command, not only the kernels" ON)
option(HARKEN_TESTS "Build the tests" OFF)
option(HARKEN_PRECOMPILE "With GCC, precompile the standard headers" OFF)

include(cmake/common.cmake)

include_directories(.)
add_subdirectory(base)
add_subdirectory(kernels)
if(HARKEN_ENGINE)
  add_subdirectory(src)
  harken_add_parts(apps/server apps/cli python tests tests/fuzz)
endif()

# By default, ccache does not cache a file that uses a precompiled header.
if(HARKEN_PRECOMPILE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  include(cmake/precompile.cmake)
endif()

# A wheel, or a project that embeds this one, lays out its own files.
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(cmake/install.cmake)
endif()

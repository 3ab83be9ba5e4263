cmake_minimum_required(VERSION 3.22)
project(harken VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Speech-to-text on any GPU or CPU")

option(HARKEN_ENGINE "Build the speech engine and the command, not only the kernels" ON)
option(HARKEN_TESTS "Build the tests" OFF)

include(cmake/common.cmake)

include_directories(.)
add_subdirectory(base)
add_subdirectory(kernels)
if(HARKEN_ENGINE)
  add_subdirectory(src)
  harken_add_parts(apps/server apps/cli python tests tests/fuzz)
endif()

# A wheel, or a project that embeds this one, lays out its own files.
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(cmake/install.cmake)
endif()

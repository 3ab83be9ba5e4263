# Settings and helpers shared by every target.
include_guard(GLOBAL)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

include(${CMAKE_CURRENT_LIST_DIR}/carried.cmake)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  # Without this, fmt/core.h no longer declares fmt::format.
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()

if(HARKEN_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
endif()

# Adds the listed folders that are present.
function(harken_add_parts)
  foreach(part IN LISTS ARGN)
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${part}/CMakeLists.txt)
      add_subdirectory(${part})
    endif()
  endforeach()
endfunction()

# harken_test_program(NAME SOURCES... [LIBRARIES ...]): a GoogleTest program, unoptimised so that it
# builds quickly. The caller registers it with add_test.
function(harken_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gtest_main)
endfunction()

# harken_embed(TARGET FILE SYMBOL): links a file's bytes into TARGET, as
#   extern "C" const unsigned char SYMBOL[];  (16-byte aligned, followed by a zero)
#   extern "C" const uint64_t SYMBOL_size;
function(harken_embed target file symbol)
  get_filename_component(EMBED_FILE ${file} ABSOLUTE)
  set(EMBED_SYMBOL ${symbol})
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${symbol}.cpp)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cpp.in ${source} @ONLY)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${EMBED_FILE})
  target_sources(${target} PRIVATE ${source})
endfunction()

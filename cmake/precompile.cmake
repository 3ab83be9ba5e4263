# Parsing the standard library is a third of most files' compile time, so it is done once. GCC takes
# a precompiled header only under the options that it was made with, so each set of options that
# several files share gets its own. Include this after the last target.

set(standard_headers algorithm array atomic bit chrono cmath condition_variable cstring deque
    filesystem fstream functional future map memory mutex numeric optional set span sstream string
    thread variant vector)
list(TRANSFORM standard_headers REPLACE ".+" "<\\0>")

function(harken_precompile_for target)
  get_target_property(type ${target} TYPE)
  get_target_property(sources ${target} SOURCES)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  string(REGEX MATCH GTest::gtest gtest "${libraries}")
  list(LENGTH sources count)
  if(NOT type MATCHES "STATIC|OBJECT|EXECUTABLE" OR (count LESS 4 AND NOT gtest))
    return()
  endif()
  get_target_property(folder ${target} SOURCE_DIR)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder})
    get_property(own SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS)
    if(own OR source MATCHES "/embedded/")
      set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()

  get_target_property(options ${target} COMPILE_OPTIONS)
  string(COMPARE EQUAL ${type} EXECUTABLE program)
  string(MD5 key "${options} ${gtest} ${program}")
  set(maker precompiled_${key})
  if(NOT TARGET ${maker})
    set(main ${CMAKE_BINARY_DIR}/precompiled.cpp)
    file(CONFIGURE OUTPUT ${main} CONTENT "int main() {}\n")
    if(program)
      add_executable(${maker} EXCLUDE_FROM_ALL ${main})
    else()
      add_library(${maker} STATIC EXCLUDE_FROM_ALL ${main})
    endif()
    set_target_properties(${maker} PROPERTIES COMPILE_OPTIONS "${options}"
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
    target_link_libraries(${maker} PRIVATE ${gtest})
    target_precompile_headers(${maker} PRIVATE ${standard_headers}
                              "$<$<BOOL:${gtest}>:<gtest/gtest.h$<ANGLE-R>>")
  endif()
  target_precompile_headers(${target} REUSE_FROM ${maker})
endfunction()

set(folders ${PROJECT_SOURCE_DIR})
while(folders)
  list(POP_FRONT folders folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  get_directory_property(inner DIRECTORY ${folder} SUBDIRECTORIES)
  list(APPEND folders ${inner})
  foreach(target IN LISTS targets)
    harken_precompile_for(${target})
  endforeach()
endwhile()

find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
# A library, because the Python module holds the command too.
add_library(harken_commands STATIC ${sources})
target_include_directories(harken_commands INTERFACE ..)
target_link_libraries(harken_commands PRIVATE harken_server CLI11::CLI11 imported::utf8proc
                      fmt::fmt Threads::Threads)
set_source_files_properties(program.cpp PROPERTIES COMPILE_DEFINITIONS
                            HARKEN_VERSION="${PROJECT_VERSION}")
# It runs once, and optimising CLI11 would double the command's build time.
set_source_files_properties(flags.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(harken_cli main.cpp)
set_target_properties(harken_cli PROPERTIES OUTPUT_NAME harken)
target_link_libraries(harken_cli PRIVATE harken_commands)
if(MINGW)
  enable_language(RC)
  target_sources(harken_cli PRIVATE windows/harken.rc)
  set_source_files_properties(windows/harken.rc PROPERTIES INCLUDE_DIRECTORIES
                              ${CMAKE_CURRENT_SOURCE_DIR}/windows)
  target_link_options(harken_cli PRIVATE LINKER:--stack,8388608)  # As much as Linux gives.
endif()

# harken::c, the shared library. It exports the functions that harken.h declares, and nothing else.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(harken_c SHARED ${sources})
add_library(harken::c ALIAS harken_c)
set_target_properties(harken_c PROPERTIES OUTPUT_NAME harken EXPORT_NAME c
                      VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(harken_c PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(harken_c PRIVATE harken::harken fmt::fmt)
set_source_files_properties(engine.cpp PROPERTIES COMPILE_DEFINITIONS
                            HARKEN_VERSION="${PROJECT_VERSION}")

set(header ${PROJECT_SOURCE_DIR}/include/harken/harken.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(READ ${header} declarations)
string(REGEX MATCHALL "harken_[a-z_0-9]+\\(" functions "${declarations}")
string(REPLACE "(" "" functions "${functions}")

set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports)
if(WIN32)
  list(JOIN functions "\n" names)
  file(CONFIGURE OUTPUT ${exports}.def CONTENT "EXPORTS\n${names}\n")
  target_sources(harken_c PRIVATE ${exports}.def)
  return()
elseif(APPLE)
  list(JOIN functions "\n_" names)
  file(CONFIGURE OUTPUT ${exports} CONTENT "_${names}\n")
  target_link_options(harken_c PRIVATE LINKER:-exported_symbols_list,${exports})
else()
  file(CONFIGURE OUTPUT ${exports} CONTENT "HARKEN_0 { global: ${functions}; local: *; };\n")
  target_link_options(harken_c PRIVATE LINKER:--version-script=${exports})
endif()
set_target_properties(harken_c PROPERTIES LINK_DEPENDS ${exports})

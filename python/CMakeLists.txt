# harken._core. It holds the command as well, so that a wheel has the engine only once.
option(HARKEN_PYTHON "Build the Python module into python/harken, which needs nanobind 3" OFF)
if(NOT HARKEN_PYTHON AND NOT SKBUILD)
  return()
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind 3 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
# With nanobind's own code in a package of its own, one module suits every Python from 3.10 on.
nanobind_add_module(harken_python BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.10
                    PROTECT_STACK NB_SUPPRESS_WARNINGS ${sources})
set(package ${CMAKE_CURRENT_BINARY_DIR}/harken)
set_target_properties(harken_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(harken_python PRIVATE harken_commands harken::harken fmt::fmt)
set_source_files_properties(src/module.cpp PROPERTIES COMPILE_DEFINITIONS
                            HARKEN_VERSION="${PROJECT_VERSION}")
# Another module's copy of a library must not stand in for ours, nor ours for its.
if(APPLE)
  target_link_options(harken_python PRIVATE LINKER:-exported_symbol,_PyInit__core)
elseif(NOT WIN32)
  target_link_options(harken_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

if(SKBUILD)
  install(TARGETS harken_python LIBRARY DESTINATION harken COMPONENT python)
else()
  # With these links, this folder of the build can go on PYTHONPATH.
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/harken harken/*)
  list(REMOVE_ITEM entries __pycache__)
  file(MAKE_DIRECTORY ${package})
  foreach(entry IN LISTS entries)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/harken/${entry} ${package}/${entry} SYMBOLIC)
  endforeach()
endif()

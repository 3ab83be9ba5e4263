# harken::kernels. Each back end's folder adds its own objects and defines HARKEN_WITH_<NAME>.
option(HARKEN_CPU "Build the vectorised CPU back end" ON)
option(HARKEN_VULKAN "Build the Vulkan back end" ON)
option(HARKEN_CUDA "Build the CUDA back end where nvcc is found" ON)
option(HARKEN_OPENCL "Build the OpenCL back end" ON)

# Reads the parameters of each portable kernel into portable_kernels.h, as lists of
# X(type, name, slot) from which every back end makes its entry points.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(GLOB portable_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ops/*/*.kernel gpu/*.kernel)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${portable_files})
foreach(file IN LISTS portable_files)
  get_filename_component(name ${file} NAME_WE)
  file(READ ${file} text)
  if(NOT text MATCHES "PORTABLE void ${name}\\((Place at|Group group),([^)]+)\\)")
    message(FATAL_ERROR "${file} must define PORTABLE void ${name}(Place at, ...) or (Group group, ...)")
  endif()
  string(REGEX MATCHALL "[A-Za-z]+ [a-z_0-9]+" parameters "${CMAKE_MATCH_2}")
  foreach(parameter IN LISTS parameters)
    list(FIND parameters ${parameter} slot)
    string(REPLACE " " ", " parameter ${parameter})
    string(APPEND parameters_of_${name} " X(${parameter}, ${slot})")
  endforeach()
  string(APPEND portable_lists "#define PARAMETERS_OF_${name}(X)${parameters_of_${name}}\n")
  if(file MATCHES "^gpu/")
    string(APPEND group_names " X(${name})")
  else()
    string(APPEND portable_names " X(${name})")
    string(APPEND portable_includes "#include \"${file}\"\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT ${generated}/portable_kernels.h CONTENT "#pragma once
#define PORTABLE_KERNELS(X)${portable_names}
#define GPU_KERNELS(X) PORTABLE_KERNELS(X)${group_names}\n${portable_lists}")
file(CONFIGURE OUTPUT ${generated}/portable_kernels.inc CONTENT "${portable_includes}")

file(GLOB sources CONFIGURE_DEPENDS core/*.cpp gpu/*.cpp ops/*/operation.cpp ops/*/reference.cpp
     reference/*.cpp bench/*.cpp)
add_library(harken_kernels STATIC ${sources} $<TARGET_OBJECTS:harken_base>)
add_library(harken::kernels ALIAS harken_kernels)
set_target_properties(harken_kernels PROPERTIES EXPORT_NAME kernels)
target_include_directories(harken_kernels PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                           PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${generated})
target_compile_features(harken_kernels PUBLIC cxx_std_20)
target_link_libraries(harken_kernels PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS}
                      $<$<PLATFORM_ID:Windows>:shlwapi>)
# These loops run over whole models. The flags let compilers vectorise them, and need no OpenMP.
set_source_files_properties(core/weight_format.cpp core/quantise.cpp reference/matmul.cpp
  reference/attention.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fopenmp-simd;-fno-trapping-math")
# fma_repeat rounds its product before the sum.
set_source_files_properties(ops/repeat/reference.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

# harken_backend(NAME SOURCES...): the object library harken_NAME, archived into harken::kernels.
function(harken_backend name)
  string(TOUPPER ${name} upper)
  get_target_property(root harken_kernels SOURCE_DIR)
  add_library(harken_${name} OBJECT ${ARGN})
  target_include_directories(harken_${name} PRIVATE ${root} ${root}/include ${generated})
  target_link_libraries(harken_${name} PRIVATE fmt::fmt)
  target_sources(harken_kernels PRIVATE $<TARGET_OBJECTS:harken_${name}>)
  set_property(SOURCE ${root}/core/drivers.cpp TARGET_DIRECTORY harken_kernels
               APPEND PROPERTY COMPILE_DEFINITIONS HARKEN_WITH_${upper})
endfunction()

foreach(name cpu vulkan cuda opencl)
  string(TOUPPER ${name} upper)
  if(HARKEN_${upper})
    harken_add_parts(${name})
  endif()
endforeach()

# What is cached about kernels goes stale with the library's version.
set_source_files_properties(core/tuning.cpp PROPERTIES
  COMPILE_DEFINITIONS HARKEN_KERNELS_VERSION="${PROJECT_VERSION}")

if(HARKEN_TESTS OR NOT HARKEN_ENGINE)
  add_executable(kernel_bench bench/main/kernel_bench.cpp)
  add_executable(sine_network examples/sine_network.cpp)
  target_link_libraries(kernel_bench PRIVATE harken::kernels)
  target_link_libraries(sine_network PRIVATE harken::kernels)
endif()
if(HARKEN_TESTS)
  harken_add_parts(tests)
endif()

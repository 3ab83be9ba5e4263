# harken::kernels. Each back end's folder adds its own objects and defines HARKEN_WITH_<NAME>.
option(HARKEN_CPU "Build the vectorised CPU back end" ON)
option(HARKEN_VULKAN "Build the Vulkan back end" ON)
option(HARKEN_CUDA "Build the CUDA back end where nvcc is found" ON)
option(HARKEN_OPENCL "Build the OpenCL back end" ON)

file(GLOB sources CONFIGURE_DEPENDS core/*.cpp reference/*.cpp bench/*.cpp)
add_library(harken_kernels STATIC ${sources} $<TARGET_OBJECTS:harken_base>)
add_library(harken::kernels ALIAS harken_kernels)
set_target_properties(harken_kernels PROPERTIES EXPORT_NAME kernels)
target_include_directories(harken_kernels PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                           PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(harken_kernels PUBLIC cxx_std_20)
target_link_libraries(harken_kernels PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS}
                      $<$<PLATFORM_ID:Windows>:shlwapi>)
# These loops run over whole models. The flags let compilers vectorise them, and need no OpenMP.
set_source_files_properties(core/weight_format.cpp core/quantise.cpp reference/matmul.cpp
  reference/attention.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fopenmp-simd;-fno-trapping-math")
# fma_repeat rounds its product before the sum.
set_source_files_properties(reference/elementwise.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

# harken_backend(NAME SOURCES...): the object library harken_NAME, archived into harken::kernels.
function(harken_backend name)
  string(TOUPPER ${name} upper)
  get_target_property(root harken_kernels SOURCE_DIR)
  add_library(harken_${name} OBJECT ${ARGN})
  target_include_directories(harken_${name} PRIVATE ${root} ${root}/include)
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

# Our matrix product beside installed libraries. This is a project of its own, so that the product
# never links them:  cmake -S bench/peers -B build/peers && cmake --build build/peers
cmake_minimum_required(VERSION 3.22)
project(harken_peers LANGUAGES CXX)

option(HARKEN_ENGINE "" OFF)
include(../../cmake/common.cmake)
add_subdirectory(../.. harken EXCLUDE_FROM_ALL)

add_executable(gemm_peers main.cpp ours.cpp)
target_link_libraries(gemm_peers PRIVATE harken::kernels fmt::fmt)

function(add_peer name)
  string(TOUPPER ${name} upper)
  message(STATUS "Peer: ${name}")
  target_sources(gemm_peers PRIVATE ${name}.cpp)
  target_compile_definitions(gemm_peers PRIVATE WITH_${upper})
  target_link_libraries(gemm_peers PRIVATE ${ARGN})
endfunction()

find_package(OpenCL QUIET)
find_library(CLBLAST_LIBRARY clblast)
if(OpenCL_FOUND AND CLBLAST_LIBRARY)
  add_peer(clblast ${CLBLAST_LIBRARY} OpenCL::OpenCL)
endif()

find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cublas)
  add_peer(cublas CUDA::cublas CUDA::cudart_static)
endif()

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(OPENBLAS QUIET IMPORTED_TARGET openblas)
endif()
if(OPENBLAS_FOUND)
  add_peer(openblas PkgConfig::OPENBLAS)
endif()

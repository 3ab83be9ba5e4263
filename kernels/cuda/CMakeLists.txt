# The CUDA back end. Each file under device/ becomes an embedded fat binary; nothing of CUDA is linked.
find_program(HARKEN_NVCC nvcc HINTS ${HARKEN_TOOLS} ENV CUDA_PATH PATHS /usr/local/cuda
             PATH_SUFFIXES bin)
if(NOT HARKEN_NVCC)
  message(STATUS "nvcc was not found, so the CUDA back end is left out")
  return()
endif()

execute_process(COMMAND ${HARKEN_NVCC} --version OUTPUT_VARIABLE nvcc_banner)
string(REGEX MATCH "release ([0-9]+\\.[0-9]+)" nvcc_release "${nvcc_banner}")
set(nvcc_version "${CMAKE_MATCH_1}")
get_filename_component(toolkit ${HARKEN_NVCC} REALPATH)
get_filename_component(toolkit ${toolkit}/../.. ABSOLUTE)
find_path(HARKEN_CUDA_INCLUDE cuda.h PATH_SUFFIXES include NO_CMAKE_FIND_ROOT_PATH
          HINTS ${toolkit} ${toolkit}/targets/x86_64-linux ${toolkit}/targets/sbsa-linux)
if(NOT nvcc_version OR nvcc_version VERSION_LESS 12.3 OR NOT HARKEN_CUDA_INCLUDE)
  message(STATUS "${HARKEN_NVCC} is older than 12.3 or lacks cuda.h, so the CUDA back end is left out")
  unset(HARKEN_NVCC CACHE)
  unset(HARKEN_CUDA_INCLUDE CACHE)
  return()
endif()

# Fat binaries hold only the GPU's code, so they suit every operating system.
set(HARKEN_CUDA_IMAGES "" CACHE PATH "Another build's kernels/cuda, to take the fat binaries from")

get_filename_component(helpers ../../cmake ABSOLUTE)
if(NOT HARKEN_CUDA_IMAGES)
  include(${helpers}/cuda_compiler.cmake)
  harken_try_nvcc(nvcc)
  if(NOT nvcc)
    unset(HARKEN_NVCC CACHE)
    unset(HARKEN_CUDA_INCLUDE CACHE)
    return()
  endif()
endif()

set(architectures 75 80 90)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  list(APPEND architectures 87)  # Jetson Orin. Unlike a desktop's, a Tegra GPU runs only its own code.
endif()
if(nvcc_version VERSION_GREATER_EQUAL 12.8)
  list(APPEND architectures 120)
endif()
set(HARKEN_CUDA_ARCHITECTURES "${architectures}" CACHE STRING
    "Compute capabilities that get machine code; 80 also serves 86 and 89, and PTX serves later chips")

# The kernels tell three generations apart, so later chips share the PTX of 9.0.
set(general_targets -gencode=arch=compute_90,code=compute_90)
foreach(architecture IN LISTS HARKEN_CUDA_ARCHITECTURES)
  set(generation ${architecture})
  if(architecture GREATER 90)
    set(generation 90)
  endif()
  list(APPEND general_targets -gencode=arch=compute_${generation},code=sm_${architecture})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
harken_backend(cuda ${sources})
target_include_directories(harken_cuda SYSTEM PRIVATE ${HARKEN_CUDA_INCLUDE})
set(step sh ${helpers}/cuda_step.sh)
set_property(TARGET harken_cuda PROPERTY CXX_COMPILER_LAUNCHER ${step} try ${CMAKE_CXX_COMPILER_LAUNCHER})

get_filename_component(root .. ABSOLUTE)
file(GLOB kernel_files CONFIGURE_DEPENDS device/*.cu)
foreach(file IN LISTS kernel_files)
  get_filename_component(name ${file} NAME_WE)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin)
  set(targets ${general_targets})
  if(name MATCHES "_sm90$")
    set(targets -gencode=arch=compute_90a,code=sm_90a)
  endif()
  if(HARKEN_CUDA_IMAGES)
    list(APPEND borrowed ${HARKEN_CUDA_IMAGES}/${name}.fatbin)
    harken_embed(harken_cuda ${HARKEN_CUDA_IMAGES}/${name}.fatbin harken_cuda_${name})
    continue()
  endif()
  add_custom_command(
    OUTPUT ${image}
    COMMAND ${step} try ${nvcc} --expt-relaxed-constexpr -Xfatbin=-compress-all
            ${targets} -I${root} -I${root}/include -I${generated} -MD -MF ${image}.d ${file} -o ${image}
    DEPENDS ${file}
    DEPFILE ${image}.d
    COMMENT "Building CUDA kernels ${name}"
    VERBATIM)
  # ptxas only remarks on it when it makes a kernel wait for each wgmma, at up to half the speed.
  if(HARKEN_TESTS AND name MATCHES "_sm90$")
    add_test(NAME cuda_${name}_overlaps
             COMMAND ${nvcc} --expt-relaxed-constexpr ${targets} -I${root} -I${root}/include
                     -I${generated} ${file} -o ${image}.checked)
    set_tests_properties(cuda_${name}_overlaps PROPERTIES LABELS full
                         FAIL_REGULAR_EXPRESSION "Potential Performance Loss")
  endif()
  harken_embed(harken_cuda ${image} harken_cuda_${name})
  list(APPEND images ${image})
endforeach()
add_custom_target(cuda_images DEPENDS ${images})
add_dependencies(harken_cuda cuda_images)

# The list of drivers is compiled last, and without CUDA's if any of this failed.
set(verdict ${CMAKE_CURRENT_BINARY_DIR}/verdict.h)
set(outputs ${images} ${borrowed} $<TARGET_OBJECTS:harken_cuda>)
add_custom_command(OUTPUT ${verdict} COMMAND ${step} judge ${verdict} "${outputs}"
                   DEPENDS harken_cuda ${outputs} WORKING_DIRECTORY ${CMAKE_BINARY_DIR}
                   COMMENT "Checking that the CUDA back end compiled" COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(cuda_verdict DEPENDS ${verdict})
add_dependencies(harken_kernels cuda_verdict)
set_property(SOURCE ${root}/core/drivers.cpp TARGET_DIRECTORY harken_kernels
             APPEND PROPERTY COMPILE_OPTIONS -include ${verdict})
set_property(SOURCE ${root}/core/drivers.cpp TARGET_DIRECTORY harken_kernels
             APPEND PROPERTY OBJECT_DEPENDS ${verdict})

# A build of all the tests must not pass over a broken kernel.
if(HARKEN_TESTS)
  add_custom_target(cuda_required ALL COMMAND test ! -s ${verdict}
                    COMMENT "Requiring the CUDA back end, since this build has tests" VERBATIM)
  add_dependencies(cuda_required cuda_verdict)
endif()

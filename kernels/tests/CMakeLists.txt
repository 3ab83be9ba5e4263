# kernel_tests holds the device that HARKEN_TEST_DEVICE names against the reference back end.
file(GLOB sources CONFIGURE_DEPENDS *.cpp ../ops/*/cases.cpp)
harken_test_program(kernel_tests ${sources} LIBRARIES harken::kernels fmt::fmt)
target_include_directories(kernel_tests PRIVATE ..)
# Each ops/NAME/cases.cpp defines add_NAME_cases.
file(GLOB folders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/.. ../ops/*/cases.cpp)
list(TRANSFORM folders REPLACE "ops/(.+)/cases.cpp" "add_\\1_cases")
list(JOIN folders , adders)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS HARKEN_OPS_CASES=${adders})
# These make and compare millions of values.
set_source_files_properties(rig.cpp compare.cpp PROPERTIES COMPILE_OPTIONS -O2)

# The reference's folded and rounded forms against its cached one.
add_test(NAME kernels_reference
         COMMAND kernel_tests --gtest_brief=1 --gtest_filter=*folded*:rounded_memory.*:queue.*)
set_tests_properties(kernels_reference PROPERTIES ENVIRONMENT HARKEN_TEST_DEVICE=reference)

# What no back end changes: definitions, refusals, planning, tuning.
file(GLOB sources CONFIGURE_DEPENDS core/*.cpp)
foreach(name vulkan opencl)
  if(TARGET harken_${name})
    list(APPEND sources ${name}/launch_test.cpp)
  endif()
endforeach()
harken_test_program(kernel_core_tests ${sources} LIBRARIES harken::kernels fmt::fmt)
target_include_directories(kernel_core_tests PRIVATE .. ${generated})
target_include_directories(kernel_core_tests SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/../opencl/include)
add_test(NAME kernels_core COMMAND kernel_core_tests --gtest_brief=1)
set_tests_properties(kernels_core PROPERTIES
  ENVIRONMENT HARKEN_CACHE=${CMAKE_CURRENT_BINARY_DIR}/test_cache)

if(TARGET harken_cpu)
  add_test(NAME kernels_example COMMAND sine_network cpu)
endif()

# Each back end registers its own runs, with the drivers and masks that they need.
foreach(name cpu vulkan cuda opencl)
  if(TARGET harken_${name})
    include(${CMAKE_CURRENT_SOURCE_DIR}/../${name}/tests.cmake OPTIONAL)
  endif()
endforeach()

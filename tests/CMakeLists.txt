# Each folder here is one GoogleTest program, named after the part of src/ that it tests.
if(NOT HARKEN_TESTS)
  return()
endif()

foreach(part base audio silero whisper pipeline output engine)
  file(GLOB sources CONFIGURE_DEPENDS ${part}/*.cpp)
  if(sources)
    harken_test_program(${part}_tests ${sources} LIBRARIES harken::harken fmt::fmt)
    target_include_directories(${part}_tests PRIVATE ${PROJECT_SOURCE_DIR}/src .)
    add_test(NAME ${part} COMMAND ${part}_tests)
  endif()
endforeach()

harken_add_parts(faults formats options toy_family)

foreach(probe model network)
  add_executable(${probe}_probe whisper/probes/${probe}.cpp)
  target_include_directories(${probe}_probe PRIVATE ${PROJECT_SOURCE_DIR}/src .)
  target_link_libraries(${probe}_probe PRIVATE harken::harken)
endforeach()

if(HARKEN_VULKAN)
  harken_test_program(limits_tests whisper/limits/limits_test.cpp LIBRARIES harken::harken)
  target_include_directories(limits_tests PRIVATE ${PROJECT_SOURCE_DIR}/src .)
  add_test(NAME network_vulkan_limits COMMAND limits_tests)
  set_tests_properties(network_vulkan_limits PROPERTIES ENVIRONMENT HARKEN_MASK=limits)
endif()

harken_test_program(formats_tests cache_test.cpp LIBRARIES harken::kernels)
target_include_directories(formats_tests PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
add_test(NAME formats COMMAND formats_tests)
set_tests_properties(formats PROPERTIES
                     ENVIRONMENT HARKEN_CACHE=${CMAKE_CURRENT_SOURCE_DIR}/v1/cache)

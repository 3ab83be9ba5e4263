# For CMAKE_PROJECT_INCLUDE: builds everything with the sanitizers that HARKEN_SANITIZE lists.
# Optimising instrumented code is slow, so only the loops that tests spend their time in get it.
add_compile_options(-fsanitize=${HARKEN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer
                    -O0 -g1)
add_link_options(-fsanitize=${HARKEN_SANITIZE})

function(harken_add_source_options target pattern)
  file(GLOB sources ${PROJECT_SOURCE_DIR}/${pattern})
  set_property(SOURCE ${sources} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS ${ARGN})
endfunction()

function(harken_optimise_hot_loops)
  harken_add_source_options(harken_cpu kernels/cpu/*.cpp -O1)
  harken_add_source_options(harken_cpu kernels/cpu/tiers/*.cpp -O1)
  harken_add_source_options(harken_kernels kernels/reference/*.cpp -O1)
  harken_add_source_options(harken_kernels kernels/ops/*/reference.cpp -O1)
  harken_add_source_options(harken_kernels kernels/core/random_data.cpp -O1)
  harken_add_source_options(harken_silero src/models/silero/network.cpp -O1)
  if(HARKEN_SANITIZE STREQUAL "thread")
    # These do no synchronising, and watching their every load would make a real model too slow to
    # serve. The code that hands them their work is watched.
    harken_add_source_options(harken_cpu kernels/cpu/tiers/*.cpp -fno-sanitize=thread)
    harken_add_source_options(harken_kernels kernels/core/quantise.cpp -fno-sanitize=thread)
    harken_add_source_options(harken_kernels kernels/core/weight_format.cpp -fno-sanitize=thread)
  endif()
endfunction()

cmake_language(DEFER CALL harken_optimise_hot_loops)

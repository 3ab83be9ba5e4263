# kernel_tests on lavapipe, under the validation layers. Any message of theirs fails a test, and so
# does their absence. lavapipe takes a second or so to compile each kernel, so the ordinary runs
# take a sample of the table with the default kernels, and the full ones take all of it.
file(GLOB candidates /usr/share/vulkan/icd.d/lvp_icd*${CMAKE_SYSTEM_PROCESSOR}.json
                     /usr/share/vulkan/icd.d/lvp_icd.json)
set(system_driver "VK_DRIVER_FILES=")
if(candidates)
  list(GET candidates 0 manifest)
  string(APPEND system_driver ${manifest})
endif()

set(driver ${system_driver})
set(recent_driver OFF)
foreach(prefix IN LISTS HARKEN_TOOLS)
  file(GLOB manifest ${prefix}/share/vulkan/icd.d/lvp_icd*.json)
  set(layers ${prefix}/share/vulkan/explicit_layer.d)
  if(manifest AND EXISTS ${layers})
    # The layer needs the C++ library beside it, which is newer than the system's.
    set(driver VK_DRIVER_FILES=${manifest} VK_LAYER_PATH=${layers} LD_LIBRARY_PATH=${prefix}/lib)
    set(recent_driver ON)
  endif()
endforeach()

# harken_vulkan_test(NAME FILTER LABEL ENVIRONMENT...)
function(harken_vulkan_test name filter label)
  add_test(NAME kernels_vulkan_${name}
           COMMAND kernel_tests --gtest_brief=1 --gtest_filter=${filter})
  set(environment HARKEN_TEST_DEVICE=vulkan HARKEN_CACHE=${CMAKE_CURRENT_BINARY_DIR}/vulkan-cache
      VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation VK_LOADER_DEBUG=layer
      GALLIVM_PERF=nopt ${ARGN})
  set_tests_properties(kernels_vulkan_${name} PROPERTIES
    ENVIRONMENT "${environment}" LABELS "${label}" TIMEOUT 7200
    PASS_REGULAR_EXPRESSION "Insert instance layer .?VK_LAYER_KHRONOS_validation.*PASSED"
    FAIL_REGULAR_EXPRESSION "FAILED;Validation (Error|Warning);VUID-")
endfunction()

string(JOIN : layers device.* encoder_layer.clips_f16_f16 decoder_layers.beams_int4*)
string(JOIN : products ${layers} decoder_layers.one_row_f16_f16 linear.primes_int8
       linear.odd_tiles_int4* matmul.f16_odd attention.primes_f16)
string(JOIN : others queue.* pack.f32_to_f16 matmul.batches copy.f16_odd *_repeat.not_dividing
       layer_norm.outliers_to_f16 gather.int4_g32_offsets unfold.stride_two log_spectrum.odd
       self_attention.longest cross_attention.uneven_runs_cached pick.*)

# harken_vulkan_tier(NAME SAMPLE ENVIRONMENT...)
function(harken_vulkan_tier name sample)
  harken_vulkan_test(${name} ${sample} "" HARKEN_TEST_VARIANT=default ${ARGN})
  harken_vulkan_test(${name}_full * full ${ARGN})
endfunction()

harken_vulkan_tier(base ${products}:${others} ${driver} HARKEN_MASK=coopmat HARKEN_TEST_TIER=base)
harken_vulkan_tier(limits ${layers}:queue.* ${driver} HARKEN_MASK=limits,unified
                   HARKEN_TEST_TIER=base)
if(recent_driver)
  harken_vulkan_tier(coopmat ${products} ${driver} HARKEN_TEST_TIER=coopmat2)
  harken_vulkan_test(plain_coopmat device.*:attention.primes_f16 "" ${driver} HARKEN_MASK=coopmat2
                     HARKEN_TEST_VARIANT=default "HARKEN_TEST_TIER=coopmat 8x")
  harken_vulkan_test(system_driver * full ${system_driver} HARKEN_TEST_VARIANT=default
                     HARKEN_MASK=coopmat)
endif()

# kernel_tests on lavapipe, under the validation layers. Any message of theirs fails a test, and so
# does their absence. lavapipe takes a third of a second to compile each kernel, so only a sample of
# the cases runs every time. The sweeps take every variant through each operation's cases once, and
# whole layers through the defaults.
file(GLOB candidates /usr/share/vulkan/icd.d/lvp_icd*${CMAKE_SYSTEM_PROCESSOR}.json
                     /usr/share/vulkan/icd.d/lvp_icd.json)
set(system_driver "VK_DRIVER_FILES=")
if(candidates)
  list(GET candidates 0 manifest)
  string(APPEND system_driver ${manifest})
endif()

set(driver ${system_driver})
set(best_tier base)
foreach(prefix IN LISTS HARKEN_TOOLS)
  file(GLOB manifest ${prefix}/share/vulkan/icd.d/lvp_icd*.json)
  set(layers ${prefix}/share/vulkan/explicit_layer.d)
  if(manifest AND EXISTS ${layers})
    # The layer needs the C++ library beside it, which is newer than the system's.
    set(driver VK_DRIVER_FILES=${manifest} VK_LAYER_PATH=${layers} LD_LIBRARY_PATH=${prefix}/lib)
    set(best_tier coopmat2)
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
    FAIL_REGULAR_EXPRESSION "FAILED;kernel_tests: ;Validation (Error|Warning);VUID-")
endfunction()

string(JOIN : layers device.* encoder_layer.clips_f16_f16 decoder_layers.beams_int4*)
string(JOIN : products ${layers} decoder_layers.one_row_f16_f16 linear.primes_int8
       linear.odd_tiles_int4* matmul.f16_odd attention.primes_f16)

# harken_vulkan_tier(NAME SAMPLE ENVIRONMENT...)
function(harken_vulkan_tier name sample)
  harken_vulkan_test(${name} ${sample} sweep HARKEN_TEST_VARIANT=default ${ARGN})
  harken_vulkan_test(${name}_full * full ${ARGN})
endfunction()

# The best tier offers the variants of the others too. Its runs are divided by weight format, because
# formats share no pipelines, and so no two runs compile the same one.
set(best ${driver} HARKEN_MASK=software LP_NUM_THREADS=1 HARKEN_TEST_TIER=${best_tier})
set(whole_layers encoder_layer.*:decoder_layers.*)

harken_vulkan_test(defaults * "" ${best} HARKEN_TEST_VARIANT=default HARKEN_TEST_EVERY=20)
harken_vulkan_test(variants_int8 device.*:linear.*int8* sweep ${best})
harken_vulkan_test(variants_int4 device.*:linear.*int4* sweep ${best})
harken_vulkan_test(variants_floats device.*:matmul.*:linear.*-linear.*int8*:linear.*int4* sweep
                   ${best})
harken_vulkan_test(variants_others -matmul.*:linear.*:${whole_layers} sweep ${best})
harken_vulkan_test(layers device.*:${whole_layers} sweep ${best} HARKEN_TEST_VARIANT=default)
harken_vulkan_test(layers_full device.*:${whole_layers} full ${best})
harken_vulkan_tier(base ${products} ${driver} HARKEN_MASK=coopmat HARKEN_TEST_TIER=base)
harken_vulkan_tier(limits ${layers}:queue.* ${driver} HARKEN_MASK=limits,unified
                   HARKEN_TEST_TIER=base)
if(best_tier STREQUAL coopmat2)
  harken_vulkan_test(plain_coopmat device.*:attention.primes_f16 sweep ${driver}
                     HARKEN_MASK=coopmat2 HARKEN_TEST_VARIANT=default "HARKEN_TEST_TIER=coopmat 8x")
  harken_vulkan_test(system_driver * full ${system_driver} HARKEN_TEST_VARIANT=default
                     HARKEN_MASK=coopmat)
endif()

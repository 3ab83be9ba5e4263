# The table of cases on each tier that the processor has, by the operating system's account, and each
# run must find itself on that tier. The best one runs with nothing masked, as kernels_cpu.
function(cpu_test name tier mask label)
  add_test(NAME ${name} COMMAND kernel_tests --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES LABELS "${label}"
    ENVIRONMENT "HARKEN_TEST_DEVICE=cpu;HARKEN_MASK=${mask};HARKEN_TEST_TIER=^${tier}$")
endfunction()

if(EXISTS /proc/cpuinfo)
  file(STRINGS /proc/cpuinfo features REGEX "^(flags|Features)" LIMIT_COUNT 1)
else()
  # A Mac has at least these, and its best tier is not known here.
  set(features " avx2 ssse3 asimd")
  cpu_test(kernels_cpu .+ "" "")
endif()

# cpu_tier(TIER FEATURE MASK LABEL), best first. MASK hides the better tiers.
function(cpu_tier tier feature mask label)
  string(REPLACE - _ name kernels_cpu_${tier})
  if(NOT "${features} " MATCHES " ${feature} ")
    return()
  elseif(TEST kernels_cpu)
    cpu_test(${name} ${tier} "${mask}" "${label}")
  else()
    cpu_test(kernels_cpu ${tier} "" "")
  endif()
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  cpu_tier(neon-dotprod asimddp "" "")
  cpu_tier(neon asimd dotprod "")
else()
  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    cpu_tier(amx amx_int8 "" "")
  endif()
  cpu_tier(avx512-vnni avx512_vnni amx "")
  cpu_tier(avx512 avx512bw vnni full)
  cpu_tier(avx-vnni avx_vnni avx512 full)
  cpu_tier(avx2 avx2 avx512,vnni "")
  cpu_tier(ssse3 ssse3 avx2 "")
endif()
# A cross-build's tests run on another processor than this one.
if(NOT TEST kernels_cpu)
  cpu_test(kernels_cpu .+ "" "")
endif()

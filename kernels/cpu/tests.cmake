# cpu_test(NAME MASK): the table of cases on the best tier that MASK leaves.
function(cpu_test name mask)
  add_test(NAME kernels_${name} COMMAND kernel_tests --gtest_brief=1)
  set_tests_properties(kernels_${name} PROPERTIES
                       ENVIRONMENT "HARKEN_TEST_DEVICE=cpu;HARKEN_MASK=${mask}")
endfunction()

cpu_test(cpu "")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  cpu_test(cpu_neon dotprod)
else()
  cpu_test(cpu_avx2 avx512,vnni)
  cpu_test(cpu_ssse3 avx2)
  # These differ from the runs above only on processors with VNNI.
  cpu_test(cpu_avx512 vnni)
  cpu_test(cpu_avx_vnni avx512)
  set_tests_properties(kernels_cpu_avx512 kernels_cpu_avx_vnni PROPERTIES LABELS full)
endif()

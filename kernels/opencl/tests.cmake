# The table of cases on PoCL, and small ones on Oclgrind, which finds races and bad accesses.
# Both keep compiled programs in the build folder.
find_file(HARKEN_POCL_ICD pocl.icd PATHS /etc/OpenCL/vendors NO_DEFAULT_PATH)
find_file(HARKEN_OCLGRIND_ICD liboclgrind-rt-icd.so PATHS /usr/lib/oclgrind /usr/local/lib)
set(cache ${CMAKE_CURRENT_BINARY_DIR}/opencl_cache)
set(on_opencl HARKEN_TEST_DEVICE=opencl HARKEN_CACHE=${cache})

if(HARKEN_POCL_ICD)
  # Without the last setting PoCL compiles every kernel a second time, for its group size.
  set(on_pocl ${on_opencl} OCL_ICD_VENDORS=${HARKEN_POCL_ICD} POCL_CACHE_DIR=${cache}/pocl
              POCL_WORK_GROUP_SPECIALIZATION=0)
  add_test(NAME kernels_opencl_defaults COMMAND kernel_tests --gtest_brief=1)
  set_tests_properties(kernels_opencl_defaults PROPERTIES
                       ENVIRONMENT "${on_pocl};HARKEN_TEST_VARIANT=default;HARKEN_TEST_EVERY=20")
  add_test(NAME kernels_opencl COMMAND kernel_tests --gtest_brief=1)
  set_tests_properties(kernels_opencl PROPERTIES ENVIRONMENT "${on_pocl}" LABELS sweep)
  add_test(NAME kernels_opencl_limits COMMAND kernel_tests --gtest_brief=1)
  set_tests_properties(kernels_opencl_limits PROPERTIES
                       ENVIRONMENT "${on_pocl};HARKEN_MASK=limits" LABELS full)
  # The unrolled and specialised programs that a GPU gets.
  add_test(NAME kernels_opencl_as_gpu COMMAND kernel_tests --gtest_brief=1)
  set_tests_properties(kernels_opencl_as_gpu PROPERTIES LABELS full TIMEOUT 1800 ENVIRONMENT
                       "${on_pocl};HARKEN_MASK=software;HARKEN_TEST_VARIANT=default")
endif()

# Oclgrind is loaded as a driver, because its launcher cannot intercept a loader opened at run time.
if(HARKEN_OCLGRIND_ICD)
  set(on_oclgrind ${on_opencl} OCL_ICD_VENDORS=${HARKEN_OCLGRIND_ICD} OCLGRIND_DATA_RACES=1
                  OCLGRIND_UNIFORM_WRITES=1 OCLGRIND_CHECK_API=1 OCLGRIND_MAX_ERRORS=10
                  OCLGRIND_LOCAL_MEM_SIZE=49152)
  # It takes seconds for one tile of a product, so it gets only small cases.
  string(JOIN : cases
         matmul.f16_odd linear.short_row_int4_g32_offsets pack.f16_to_f32
         copy.transposing add_repeat.not_dividing fma_repeat.f16_odd layer_norm.primes_to_f32
         gather.int4_g32_offsets *.odd attention.unaligned_f32
         cache_write.f32_f16 self_attention.sharp cross_attention.banks_* pick.two_rows)
  set(check ${CMAKE_COMMAND} -DTESTS=$<TARGET_FILE:kernel_tests>)
  set(script -P ${CMAKE_CURRENT_LIST_DIR}/oclgrind.cmake)
  add_test(NAME kernels_oclgrind COMMAND ${check} -DCASES=${cases} ${script})
  set_tests_properties(kernels_oclgrind PROPERTIES ENVIRONMENT "${on_oclgrind}")
  # With its barriers turned into mere fences, a reduction must be caught racing.
  add_test(NAME kernels_oclgrind_planted_race
           COMMAND ${check} -DCASES=layer_norm.primes_to_f32 "-DEXPECT=data race" ${script})
  set_tests_properties(kernels_oclgrind_planted_race PROPERTIES ENVIRONMENT
    "${on_oclgrind};HARKEN_CACHE=${cache}/planted;OCLGRIND_BUILD_OPTIONS=-Dbarrier=mem_fence")
endif()

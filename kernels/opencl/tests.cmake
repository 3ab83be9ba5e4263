# The table of cases on PoCL, and under the label `full` on Oclgrind, which finds races and bad
# accesses. Both keep compiled programs in the build folder.
find_file(HARKEN_POCL_ICD pocl.icd PATHS /etc/OpenCL/vendors NO_DEFAULT_PATH)
find_program(HARKEN_OCLGRIND oclgrind)
set(cache ${CMAKE_CURRENT_BINARY_DIR}/opencl_cache)
set(on_opencl HARKEN_TEST_DEVICE=opencl HARKEN_CACHE=${cache})

if(HARKEN_POCL_ICD)
  # Without the last setting PoCL compiles every kernel a second time, for its group size.
  set(on_pocl ${on_opencl} OCL_ICD_VENDORS=${HARKEN_POCL_ICD} POCL_CACHE_DIR=${cache}/pocl
              POCL_WORK_GROUP_SPECIALIZATION=0)
  add_test(NAME kernels_opencl COMMAND kernel_tests --gtest_brief=1)
  set_tests_properties(kernels_opencl PROPERTIES ENVIRONMENT "${on_pocl}")
  add_test(NAME kernels_opencl_limits COMMAND kernel_tests --gtest_brief=1)
  set_tests_properties(kernels_opencl_limits PROPERTIES
                       ENVIRONMENT "${on_pocl};HARKEN_MASK=limits" LABELS full)
  # The unrolled and specialised programs that a GPU gets.
  add_test(NAME kernels_opencl_as_gpu COMMAND kernel_tests --gtest_brief=1)
  set_tests_properties(kernels_opencl_as_gpu PROPERTIES LABELS full TIMEOUT 1800 ENVIRONMENT
                       "${on_pocl};HARKEN_MASK=software;HARKEN_TEST_VARIANT=default")
endif()

if(HARKEN_OCLGRIND)
  # Oclgrind exits with 0 whatever it finds, and every report names a kernel or an API call.
  add_test(NAME kernels_oclgrind
           COMMAND ${HARKEN_OCLGRIND} --data-races --uniform-writes --check-api --max-errors 10
                   --local-mem-size 49152 $<TARGET_FILE:kernel_tests> --gtest_brief=1)
  set_tests_properties(kernels_oclgrind PROPERTIES ENVIRONMENT "${on_opencl}" LABELS full
                       TIMEOUT 1800 FAIL_REGULAR_EXPRESSION "Kernel:;Oclgrind - ;OCLGRIND FATAL")
endif()

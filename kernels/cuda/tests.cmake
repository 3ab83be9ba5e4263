# Nothing emulates an NVIDIA GPU, so these runs exist only on a machine that has one.
execute_process(COMMAND nvidia-smi --list-gpus RESULT_VARIABLE no_gpu OUTPUT_QUIET ERROR_QUIET)
if(no_gpu)
  return()
endif()

# cuda_test(NAME MASK): the table of cases, real models' shapes included, with MASK hidden.
function(cuda_test name mask)
  add_test(NAME kernels_${name} COMMAND kernel_tests --gtest_brief=1)
  set_tests_properties(kernels_${name} PROPERTIES
                       ENVIRONMENT "HARKEN_TEST_DEVICE=cuda;HARKEN_TEST_LARGE=1;HARKEN_MASK=${mask}")
endfunction()

cuda_test(cuda "")
cuda_test(cuda_general sm90,shared)
cuda_test(cuda_plain mma,shared)
cuda_test(cuda_unfused pdl,fusion,slabs)
set_tests_properties(kernels_cuda_general kernels_cuda_plain kernels_cuda_unfused PROPERTIES LABELS full)

# cmake -DTESTS=kernel_tests -DCASES=FILTER [-DEXPECT=TEXT] -P oclgrind.cmake
#
# Oclgrind leaves the exit code alone whatever it finds, so this reads what it prints. Every kernel
# under cl/ must have run with no report; or, with EXPECT, a report must contain that text.
set(ENV{OCLGRIND_INST_COUNTS} 1)
execute_process(COMMAND ${TESTS} --gtest_filter=${CASES} RESULT_VARIABLE status
                OUTPUT_VARIABLE log ERROR_VARIABLE log)
set(counts "Instructions executed for kernel")
string(REGEX MATCHALL "${counts} '[a-z_]+'" kernels_run "${log}")
string(REGEX REPLACE "${counts}[^\n]*\n( +[^\n]*\n)*\n*" "" log "${log}")
message("${log}")

if(EXPECT)
  if(NOT log MATCHES "${EXPECT}")
    message(FATAL_ERROR "Oclgrind did not report: ${EXPECT}")
  endif()
  return()
endif()

# Each report names a kernel or a call.
if(NOT status EQUAL 0 OR log MATCHES "Kernel:|Oclgrind - |OCLGRIND FATAL")
  message(FATAL_ERROR "A case failed, or Oclgrind reported a fault")
endif()
file(GLOB programs ${CMAKE_CURRENT_LIST_DIR}/cl/*.cl)
foreach(program IN LISTS programs)
  get_filename_component(name ${program} NAME_WE)
  if(NOT name MATCHES "^(prelude|half_probe)$" AND NOT kernels_run MATCHES "'${name}'")
    message(FATAL_ERROR "No case ran the kernel ${name}")
  endif()
endforeach()

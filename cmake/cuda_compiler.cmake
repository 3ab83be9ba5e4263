# harken_try_nvcc(RESULT): sets RESULT to the command with which HARKEN_NVCC compiles a small kernel,
# or warns and leaves it empty. Each nvcc rejects compilers and C libraries that are newer than itself;
# conda's g++ brings an old C library of its own.
function(harken_try_nvcc result)
  set(${result} "" PARENT_SCOPE)
  file(REAL_PATH ${HARKEN_NVCC} nvcc)
  get_filename_component(beside ${nvcc} DIRECTORY)
  find_program(conda_compiler ${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu-g++ NO_CACHE
               HINTS ${HARKEN_TOOLS} ${beside} ENV CONDA_PREFIX PATH_SUFFIXES bin)

  set(complaint "")
  foreach(host default ${conda_compiler})
    set(command ${HARKEN_NVCC} -fatbin -std=c++20)
    if(NOT host)
      break()
    elseif(NOT host STREQUAL default)
      list(APPEND command -ccbin ${host})
    endif()
    execute_process(COMMAND ${command} -arch=sm_75 ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/cuda_probe.cu
                            -o ${CMAKE_CURRENT_BINARY_DIR}/probe
                    RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE output)
    if(NOT failed)
      set(${result} ${command} PARENT_SCOPE)
      return()
    endif()
    string(APPEND complaint "${output}")
  endforeach()

  set(log ${CMAKE_CURRENT_BINARY_DIR}/probe.log)
  file(WRITE ${log} "${complaint}")
  message("harken: the CUDA back end is left out, because ${HARKEN_NVCC} does not work with this "
          "system's compiler; see ${log}. A newer CUDA toolkit, or conda-forge's g++ 12, mends that")
endfunction()

# Only the headers are needed here: the ICD loader is opened at run time.
find_path(HARKEN_OPENCL_HEADERS CL/cl.h)
if(NOT HARKEN_OPENCL_HEADERS)
  message(STATUS "Building without OpenCL: install the OpenCL headers (opencl-c-headers) to get it")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
harken_backend(opencl ${sources})
# A link to the one folder, because a cross-compiler must not see the rest of the host's headers.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/include)
file(CREATE_LINK ${HARKEN_OPENCL_HEADERS}/CL ${CMAKE_CURRENT_BINARY_DIR}/include/CL SYMBOLIC)
target_include_directories(harken_opencl SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)

file(GLOB programs CONFIGURE_DEPENDS cl/*.cl ../gpu/*.inc)
list(TRANSFORM portable_files PREPEND ../)
foreach(program IN LISTS programs portable_files)
  get_filename_component(name ${program} NAME_WE)
  harken_embed(harken_opencl ${program} harken_cl_${name})
endforeach()

# The Vulkan back end needs headers and a GLSL compiler to build, and only a driver to run.
find_program(HARKEN_GLSLC glslc HINTS ${HARKEN_TOOLS} ENV VULKAN_SDK PATH_SUFFIXES bin NO_CACHE)
find_program(HARKEN_GLSLANG glslangValidator NO_CACHE)  # Ubuntu 22.04 has only this one.
find_path(HARKEN_VULKAN_HEADERS vulkan/vulkan_core.h HINTS ${HARKEN_TOOLS} ENV VULKAN_SDK
          PATH_SUFFIXES include NO_CACHE)
if(NOT (HARKEN_GLSLC OR HARKEN_GLSLANG) OR NOT HARKEN_VULKAN_HEADERS)
  message(NOTICE "harken: built without Vulkan; install glslc or glslang, and the Vulkan headers")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
harken_backend(vulkan ${sources})
target_compile_definitions(harken_vulkan PRIVATE VK_NO_PROTOTYPES)
# Only these two folders are exposed, so that nothing else beside them shadows the system's headers.
set(headers ${CMAKE_CURRENT_BINARY_DIR}/include)
file(GLOB folders ${HARKEN_VULKAN_HEADERS}/vulkan ${HARKEN_VULKAN_HEADERS}/vk_video)
file(COPY ${folders} DESTINATION ${headers} FILES_MATCHING PATTERN *.h)
target_include_directories(harken_vulkan SYSTEM PRIVATE ${headers})

file(GLOB shader_includes CONFIGURE_DEPENDS shaders/*.glsl ../gpu/*.inc)

# harken_shader(NAME SOURCE VULKAN_VERSION [FLAGS...]): embeds harken_spirv_NAME. It is not
# optimised, which would strip the names that the host matches its arguments by.
function(harken_shader name source version)
  get_filename_component(source ${source}.comp ABSOLUTE BASE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/shaders)
  set(module ${CMAKE_CURRENT_BINARY_DIR}/${name}.spv)
  set(compile ${HARKEN_GLSLC} -Werror --target-env=vulkan${version})
  if(NOT HARKEN_GLSLC)
    set(compile ${HARKEN_GLSLANG} --quiet -V --target-env vulkan${version})
  endif()
  add_custom_command(OUTPUT ${module} DEPENDS ${source} ${shader_includes} VERBATIM
    COMMAND ${compile} ${ARGN} ${source} -o ${module})
  harken_embed(harken_vulkan ${module} harken_spirv_${name})
endfunction()

get_filename_component(root .. ABSOLUTE)
foreach(file IN LISTS portable_files)
  get_filename_component(name ${file} NAME_WE)
  file(CONFIGURE OUTPUT ${name}.comp CONTENT "#version 450
#extension GL_GOOGLE_include_directive : require
#define NAME ${name}
#define PARAMETERS(X)${parameters_of_${name}}
#include \"vulkan/shaders/portable.glsl\"
#include \"${file}\"\n")
  string(REGEX MATCH "Table" table "${parameters_of_${name}}")
  string(REGEX MATCH "^[a-z]+" folder ${file})
  harken_shader(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name} 1.1 -I${root} -DHAS_${table} -DIN_${folder})
  add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${name}.spv APPEND DEPENDS ${root}/${file})
endforeach()
foreach(name attention_tiled cross_attention matmul_streamed matmul_tiled recode self_attention)
  harken_shader(${name} ${name} 1.1)
endforeach()
harken_shader(cross_attention_rounded cross_attention 1.1 -DROUNDED)
harken_shader(matmul_streamed_fused matmul_streamed 1.1 -DFUSED)

execute_process(COMMAND ${HARKEN_GLSLC} --target-env=vulkan1.3 -c
                        ${CMAKE_CURRENT_SOURCE_DIR}/shaders/attention_coopmat2.comp
                        ${CMAKE_CURRENT_SOURCE_DIR}/shaders/round_rows.comp
                WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                RESULT_VARIABLE too_old OUTPUT_QUIET ERROR_QUIET)
file(STRINGS ${headers}/vulkan/vulkan_core.h declared REGEX "define VK_NV_cooperative_matrix2 ")
if(NOT HARKEN_GLSLC OR too_old OR NOT declared)
  message(NOTICE "harken: built without Vulkan's matrix units and integer dot products; they need "
                 "shaderc 2025 and Vulkan 1.4 headers, which set-up installs when micromamba or "
                 "conda is on the PATH")
else()
  target_compile_definitions(harken_vulkan PRIVATE HARKEN_VULKAN_COOPMAT)
  foreach(name attention_coopmat attention_coopmat2 matmul_coopmat relative_coopmat)
    harken_shader(${name} ${name} 1.3)
  endforeach()
  harken_shader(cross_coopmat2 cross_attention 1.3 -DON_UNITS)
  harken_shader(cross_coopmat2_rounded cross_attention 1.3 -DON_UNITS -DROUNDED)
  harken_shader(matmul_coopmat_fused matmul_coopmat 1.3 -DFUSED)
  harken_shader(matmul_levels matmul_coopmat 1.3 -DLEVELS)
  harken_shader(round_turned round_turned 1.3)
  harken_shader(matmul_dots matmul_dots 1.1)
  harken_shader(round_rows round_rows 1.1)
  harken_shader(matmul_streamed_dots matmul_streamed 1.1 -DDOTS)
  harken_shader(matmul_streamed_dots_fused matmul_streamed 1.1 -DDOTS -DFUSED)
endif()

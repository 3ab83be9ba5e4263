# As a part of the main build, this only compiles the targets, so that they keep up with the code.
# scripts/fuzz builds it as a project of its own, with just the sources that they need.
cmake_minimum_required(VERSION 3.22)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(harken_fuzz LANGUAGES CXX)
  include(../../cmake/common.cmake)
elseif(NOT HARKEN_TESTS OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()

get_filename_component(root ../.. ABSOLUTE)
include_directories(. ${root} ${root}/apps ${root}/include ${root}/src ${root}/kernels ${root}/kernels/include)
link_libraries(fmt::fmt)
file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)

if(NOT PROJECT_NAME STREQUAL harken_fuzz)
  add_library(fuzz_targets OBJECT fuzz.cpp stand_ins.cpp ${targets})
  target_compile_options(fuzz_targets PRIVATE -O0)
  return()
endif()

# Model files are mapped, where ASan sees no bounds, so spans check their own.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS")
set(checks -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
add_compile_options(${checks} -fsanitize=fuzzer-no-link -fno-sanitize=vptr)
add_link_options(${checks} -fsanitize=fuzzer)
add_compile_definitions(HARKEN_VERSION="0" HARKEN_KERNELS_VERSION="0")

# sources(FOLDER PATTERN...): adds FOLDER/PATTERN.cpp to the archive that every target draws on.
add_library(parsers STATIC)
function(sources folder)
  list(TRANSFORM ARGN REPLACE "(.+)" "${root}/${folder}/\\1.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB files CONFIGURE_DEPENDS ${patterns})
  target_sources(parsers PRIVATE ${files})
endfunction()

sources(tests/fuzz stand_ins)
sources(kernels/core layout operands parallel quantise require system system_cache tensor tuning
        weight_format)
sources(base console *file* host json_limits messages readers signals)
sources(src/checkpoint *)
sources(src/models/whisper/files catalogue converted ctranslate2 description folder ggml stored
        tokenizer vocabulary)
sources(src/models/parakeet checkpoint languages layout)
sources(src/options *)
sources(src/engine background_job)
sources(src/audio levels reader)
sources(src/output *)
sources(src/pipeline letters options turn_finder)
sources(src/archive journal paths placement resume_log)
sources(apps/server access audio_form form_fields gate job large_index metrics model_pool pcm
        realtime* rota service speakers warnings wyoming net/base64 net/http net/multipart net/spool)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET libpcre2-8 libutf8proc minizip icu-uc
                  libavformat libavcodec libavutil libswresample)
target_link_libraries(parsers PUBLIC PkgConfig::libraries)

add_library(entry OBJECT fuzz.cpp)
foreach(file IN LISTS targets)
  get_filename_component(name ${file} NAME_WE)
  add_executable(${name} ${file})
  target_link_libraries(${name} PRIVATE entry parsers)
endforeach()

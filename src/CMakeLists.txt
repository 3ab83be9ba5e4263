# harken::harken. Each folder is an object library that finds its own dependencies.
add_library(harken STATIC)
add_library(harken::harken ALIAS harken)
set_target_properties(harken PROPERTIES OUTPUT_NAME harken_engine EXPORT_NAME engine)
target_include_directories(harken PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(harken PUBLIC harken::kernels)

# harken_part(NAME [LIBRARIES...]): the object library harken_NAME, from the sources in and below
# this folder.
function(harken_part name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  harken_part_from(${name} "${sources}" ${ARGN})
endfunction()

function(harken_part_from name sources)
  add_library(harken_${name} OBJECT ${sources})
  target_include_directories(harken_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include
                             ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/kernels/include)
  target_link_libraries(harken_${name} PRIVATE fmt::fmt ${ARGN})
  target_sources(harken PRIVATE $<TARGET_OBJECTS:harken_${name}>)
  # Once installed, cmake/harken-config.cmake finds the libraries again.
  target_link_libraries(harken PRIVATE fmt::fmt Threads::Threads "$<BUILD_INTERFACE:${ARGN}>")
endfunction()

find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
# Of ICU's data Harken needs the root rules for words and lines, the dictionaries, and nfkc.nrm,
# without which the Chinese and Japanese dictionary cannot be used.
pkg_check_modules(icu REQUIRED IMPORTED_TARGET GLOBAL icu-uc)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET GLOBAL libhwy)

# harken_import(NAME HEADER FILES...): the target imported::NAME, from the first file that is found.
function(harken_import name header)
  string(TOUPPER ${name} upper)
  find_path(${upper}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${upper}_LIBRARY NAMES ${ARGN} REQUIRED)
  add_library(imported::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(imported::${name} INTERFACE ${${upper}_INCLUDE_DIR})
  target_link_libraries(imported::${name} INTERFACE ${${upper}_LIBRARY})
  if(${upper}_LIBRARY MATCHES "/lib[^./]*\\.a$")
    target_compile_definitions(imported::${name} INTERFACE ${upper}_STATIC)
  endif()
endfunction()

# Static where possible, so that the binary travels; Nettle is LGPL and stays shared.
harken_import(nettle nettle/sha2.h nettle)
harken_import(pcre2 pcre2.h libpcre2-8.a pcre2-8)
harken_import(utf8proc utf8proc.h libutf8proc.a utf8proc)
find_package(ZLIB REQUIRED)
harken_import(minizip minizip/zip.h libminizip.a minizip)
target_link_libraries(imported::minizip INTERFACE ${ZLIB_LIBRARIES})

harken_part_from(base_with_libraries "../base/digest.cpp;../base/text_file.cpp"
                 imported::nettle imported::utf8proc PkgConfig::icu)
target_compile_definitions(harken_base_with_libraries PRIVATE U_SHOW_CPLUSPLUS_API=0)
file(GLOB models CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} models/*)
harken_add_parts(options audio hub checkpoint runtime ${models} pipeline output engine archive)
if(NOT SKBUILD)
  add_subdirectory(c_api)
endif()

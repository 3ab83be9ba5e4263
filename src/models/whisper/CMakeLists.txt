find_package(nlohmann_json REQUIRED)
# Only libcurl's header: the library is loaded when there is something to download.
find_path(CURL_INCLUDE_DIR curl/curl.h REQUIRED)
find_path(NETTLE_INCLUDE_DIR nettle/sha2.h REQUIRED)
find_path(PCRE2_INCLUDE_DIR pcre2.h REQUIRED)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
# Static where possible, so that the binary travels; Nettle is LGPL and stays shared.
find_library(NETTLE_LIBRARY nettle REQUIRED)
find_library(PCRE2_LIBRARY NAMES libpcre2-8.a pcre2-8 REQUIRED)
find_library(UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc REQUIRED)

harken_part(model nlohmann_json::nlohmann_json ${NETTLE_LIBRARY} ${PCRE2_LIBRARY} ${UTF8PROC_LIBRARY})
target_include_directories(harken_model SYSTEM PRIVATE ${CURL_INCLUDE_DIR} ${NETTLE_INCLUDE_DIR}
                           ${PCRE2_INCLUDE_DIR} ${UTF8PROC_INCLUDE_DIR})
target_compile_definitions(harken_model PRIVATE HARKEN_VERSION="${PROJECT_VERSION}")
foreach(name PCRE2 UTF8PROC)
  if(${name}_LIBRARY MATCHES "/lib[^./]*\\.a$")
    target_compile_definitions(harken_model PRIVATE ${name}_STATIC)
  endif()
endforeach()

if(HARKEN_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/model/probe probe)
endif()

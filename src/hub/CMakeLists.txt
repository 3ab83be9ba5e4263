# Only libcurl's header: the library is loaded when there is something to download.
find_path(CURL_INCLUDE_DIR curl/curl.h REQUIRED)
harken_part(hub)
target_include_directories(harken_hub SYSTEM PRIVATE ${CURL_INCLUDE_DIR})
target_compile_definitions(harken_hub PRIVATE HARKEN_VERSION="${PROJECT_VERSION}")

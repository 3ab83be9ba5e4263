find_package(nlohmann_json REQUIRED)
# The static library, where there is one, spares the command a shared one.
find_library(UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc REQUIRED)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
# Of ICU's data this needs the root rules for words and lines, the dictionaries, and nfkc.nrm, without
# which the Chinese and Japanese dictionary cannot be used.
find_package(PkgConfig REQUIRED)
pkg_check_modules(icu REQUIRED IMPORTED_TARGET GLOBAL icu-uc)

harken_part(output nlohmann_json::nlohmann_json ${UTF8PROC_LIBRARY} PkgConfig::icu)
target_compile_definitions(harken_output PRIVATE U_SHOW_CPLUSPLUS_API=0)
target_include_directories(harken_output SYSTEM PRIVATE ${UTF8PROC_INCLUDE_DIR})
if(UTF8PROC_LIBRARY MATCHES "libutf8proc\\.a$")
  target_compile_definitions(harken_output PRIVATE UTF8PROC_STATIC)
endif()

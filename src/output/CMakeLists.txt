find_package(nlohmann_json REQUIRED)
# The static library, where there is one, spares the command a shared one.
find_library(UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc REQUIRED)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)

harken_part(output nlohmann_json::nlohmann_json ${UTF8PROC_LIBRARY})
target_include_directories(harken_output SYSTEM PRIVATE ${UTF8PROC_INCLUDE_DIR})
if(UTF8PROC_LIBRARY MATCHES "libutf8proc\\.a$")
  target_compile_definitions(harken_output PRIVATE UTF8PROC_STATIC)
endif()

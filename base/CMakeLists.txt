# What every layer needs of text, files and the operating system. It is never installed.
# These need no library but fmt, and go into harken::kernels.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(digest|text_file)\\.cpp$")
add_library(harken_base OBJECT ${sources})
target_include_directories(harken_base PRIVATE ${PROJECT_SOURCE_DIR}/kernels/include)
target_link_libraries(harken_base PRIVATE fmt::fmt)

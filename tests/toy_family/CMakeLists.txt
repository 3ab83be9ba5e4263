# The command with one more family of models, which shows that a family needs no edit elsewhere.
add_executable(harken_with_toy main.cpp)
target_compile_options(harken_with_toy PRIVATE -O0)
target_include_directories(harken_with_toy PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(harken_with_toy PRIVATE harken_commands harken::harken)

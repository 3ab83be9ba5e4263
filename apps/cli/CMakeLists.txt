find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(harken_cli ${sources})
set_target_properties(harken_cli PROPERTIES OUTPUT_NAME harken)
target_link_libraries(harken_cli PRIVATE harken_server CLI11::CLI11 nlohmann_json::nlohmann_json
                      fmt::fmt Threads::Threads)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS
                            HARKEN_VERSION="${PROJECT_VERSION}")
# It runs once, and optimising CLI11 would double the command's build time.
set_source_files_properties(flags.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS harken_cli)

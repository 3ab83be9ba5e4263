# As for CLI11.
add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED)
target_include_directories(nlohmann_json::nlohmann_json INTERFACE ${HARKEN_WINDOWS_PREFIX}/include)
set(nlohmann_json_FOUND TRUE)

harken_part(output nlohmann_json::nlohmann_json imported::minizip imported::utf8proc PkgConfig::icu)
target_compile_definitions(harken_output PRIVATE U_SHOW_CPLUSPLUS_API=0)

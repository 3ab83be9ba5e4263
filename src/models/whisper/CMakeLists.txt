harken_part(whisper nlohmann_json::nlohmann_json imported::pcre2 PkgConfig::highway)
set_source_files_properties(decode/alignment.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")

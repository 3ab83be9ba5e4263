harken_part(parakeet nlohmann_json::nlohmann_json imported::utf8proc)
set_source_files_properties(samples.cpp PROPERTIES COMPILE_OPTIONS -O3)  # It passes over every sample.

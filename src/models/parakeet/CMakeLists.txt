harken_part(parakeet nlohmann_json::nlohmann_json imported::utf8proc)

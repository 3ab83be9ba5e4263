harken_part(checkpoint nlohmann_json::nlohmann_json imported::minizip)

harken_part(archive nlohmann_json::nlohmann_json)

find_package(nlohmann_json REQUIRED)

harken_part(model nlohmann_json::nlohmann_json)

add_executable(model_probe main.cpp)
target_include_directories(model_probe PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(model_probe PRIVATE harken::harken)

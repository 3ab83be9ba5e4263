# Builds against an installed Harken; see docs/c.md.
cmake_minimum_required(VERSION 3.22)
project(harken_examples C CXX)

find_package(harken 0.1 REQUIRED)

add_executable(transcribe transcribe.c)
target_link_libraries(transcribe PRIVATE harken::harken)

add_executable(subtitles subtitles.cpp)
target_link_libraries(subtitles PRIVATE harken::harken)

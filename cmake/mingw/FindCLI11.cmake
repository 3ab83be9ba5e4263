# The package's own CMake files would put all of the host's headers on the path.
add_library(CLI11::CLI11 INTERFACE IMPORTED)
target_include_directories(CLI11::CLI11 INTERFACE ${HARKEN_WINDOWS_PREFIX}/include)
set(CLI11_FOUND TRUE)

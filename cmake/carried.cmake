# Makes pkg-config prefer the libraries that scripts/carried.sh built to the system's.
set(HARKEN_CARRIED "" CACHE PATH "A folder with Harken's own builds of FFmpeg or ICU")

set(carried_modules "")
if(HARKEN_CARRIED)
  set(ENV{PKG_CONFIG_PATH} "${HARKEN_CARRIED}/lib/pkgconfig:$ENV{PKG_CONFIG_PATH}")
  file(GLOB carried_modules ${HARKEN_CARRIED}/lib/pkgconfig/*.pc)
endif()

# FindPkgConfig keeps its answers, and would go on linking the libraries of before.
if(NOT "${carried_modules}" STREQUAL "${HARKEN_CARRIED_MODULES}")
  get_cmake_property(answers CACHE_VARIABLES)
  list(FILTER answers INCLUDE REGEX "^(__pkg_config_checked|pkgcfg_lib)_")
  foreach(answer IN LISTS answers)
    unset(${answer} CACHE)
  endforeach()
  set(HARKEN_CARRIED_MODULES "${carried_modules}" CACHE INTERNAL "")
endif()

# find_package(harken [COMPONENTS ...]) gives these targets:
#   harken::c        the C API, a shared library that needs no other package
#   harken::kernels  the kernel library, static; it needs fmt
#   harken::engine   the C++ API, static; it needs the development packages that Harken was built with
#   harken::harken   harken::c, and harken::engine when that is among the components
# The components default to all that are installed, or to c in a project without C++.
include(CMakeFindDependencyMacro)
include(${CMAKE_CURRENT_LIST_DIR}/harken-targets.cmake)

set(_harken_components ${harken_FIND_COMPONENTS})
if(NOT _harken_components AND NOT CMAKE_CXX_COMPILER_LOADED)
  set(_harken_components c)
elseif(NOT _harken_components AND TARGET harken::engine)
  set(_harken_components c kernels engine)
elseif(NOT _harken_components)
  set(_harken_components kernels)
endif()

foreach(_harken_component IN LISTS _harken_components)
  if(TARGET harken::${_harken_component})
    set(harken_${_harken_component}_FOUND TRUE)
  elseif(harken_FIND_REQUIRED_${_harken_component} OR NOT harken_FIND_COMPONENTS)
    set(harken_NOT_FOUND_MESSAGE "This build of Harken has no component ${_harken_component}.")
    set(harken_FOUND FALSE)
    return()
  endif()
endforeach()

if(harken_kernels_FOUND OR harken_engine_FOUND)
  find_dependency(Threads)
  find_dependency(fmt)
endif()

if(TARGET harken::c AND NOT TARGET harken::harken)
  add_library(harken::harken INTERFACE IMPORTED)
  target_link_libraries(harken::harken INTERFACE harken::c)
endif()

if(harken_engine_FOUND)
  find_dependency(PkgConfig)
  set(_harken_modules libhwy nettle libpcre2-8 libutf8proc minizip zlib)
  # The engine must have the very FFmpeg and ICU that it was compiled for.
  get_filename_component(_harken_carried ${CMAKE_CURRENT_LIST_DIR}/../../harken ABSOLUTE)
  foreach(_harken_module libavformat libavcodec libswresample libavutil icu-uc)
    string(REPLACE icu-uc libicuuc _harken_library ${_harken_module})
    set(_harken_library ${_harken_carried}/${_harken_library}-harken.so)
    if(EXISTS ${_harken_library})
      set_property(TARGET harken::engine APPEND PROPERTY INTERFACE_LINK_LIBRARIES
                   $<LINK_ONLY:${_harken_library}>)
    else()
      list(APPEND _harken_modules ${_harken_module})
    endif()
  endforeach()
  pkg_check_modules(harken_libraries QUIET IMPORTED_TARGET ${_harken_modules})
  if(NOT harken_libraries_FOUND)
    list(JOIN _harken_modules ", " _harken_modules)
    set(harken_NOT_FOUND_MESSAGE "Harken's C++ API needs the development packages of \
${_harken_modules}. Install them, or ask for COMPONENTS c.")
    set(harken_FOUND FALSE)
    return()
  endif()
  set_property(TARGET harken::engine APPEND PROPERTY INTERFACE_LINK_LIBRARIES
               $<LINK_ONLY:PkgConfig::harken_libraries>)
  set_property(TARGET harken::harken APPEND PROPERTY INTERFACE_LINK_LIBRARIES harken::engine)
endif()

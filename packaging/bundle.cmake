# Run by CPack on the staged files. Adds the licences of what is compiled in, and to the archive
# also the shared libraries that a system may lack.
cmake_policy(VERSION 3.22)
set(prefix ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
set(licences ${prefix}/share/doc/harken/licences)
file(MAKE_DIRECTORY ${licences})

# Copies the licence of the Debian package that owns a file whose path ends in `name`.
function(add_licence name)
  execute_process(COMMAND dpkg-query --search */${name} OUTPUT_VARIABLE owners ERROR_QUIET)
  string(REGEX MATCH "^[^:,]+" package "${owners}")
  if(NOT package)
    message(FATAL_ERROR "No installed Debian package holds ${name}, so its licence is unknown.")
  endif()
  file(COPY_FILE /usr/share/doc/${package}/copyright ${licences}/${package})
endfunction()

foreach(header CLI/CLI.hpp boost/beast.hpp fmt/core.h hwy/highway.h nlohmann/json.hpp pcre2.h
               minizip/zip.h utf8proc.h)
  add_licence(include/${header})
endforeach()

if(CPACK_GENERATOR STREQUAL DEB)
  return()
endif()

# Every system has these, and its own libcurl and GPU drivers would fail on an older copy.
set(system "^(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|z|nettle))\\.so")
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${prefix}/bin/harken RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES ${system})
file(MAKE_DIRECTORY ${prefix}/${CPACK_HARKEN_LIBDIR}/harken)
foreach(library IN LISTS libraries)
  get_filename_component(name ${library} NAME)
  # FFmpeg and ICU were installed, with their licences.
  if(EXISTS ${prefix}/${CPACK_HARKEN_LIBDIR}/harken/${name})
    continue()
  endif()
  file(REAL_PATH ${library} library)
  file(COPY_FILE ${library} ${prefix}/${CPACK_HARKEN_LIBDIR}/harken/${name})
  add_licence(${CPACK_HARKEN_ARCHITECTURE}/${name})
endforeach()
# Debian's files refer to these for the full texts.
file(COPY /usr/share/common-licenses DESTINATION ${licences})

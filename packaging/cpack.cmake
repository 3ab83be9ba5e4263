# A .deb, and an archive that runs wherever it is unpacked. scripts/package makes both.

# The libraries that Harken carries lie in lib/harken. Unlike RUNPATH, RPATH also serves the
# libraries that those need. Building with the final path keeps CMake from padding it with empty
# entries, which mean the current folder.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(harken_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}/harken")
set_target_properties(harken_c PROPERTIES INSTALL_RPATH "$ORIGIN/harken")
set_target_properties(harken_cli harken_c PROPERTIES
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
set_property(TARGET harken_cli harken_c APPEND PROPERTY LINK_OPTIONS LINKER:--disable-new-dtags)
if(HARKEN_CARRIED)
  # The same paths then hold before installing.
  get_target_property(c_folder harken_c BINARY_DIR)
  get_filename_component(lib_folder ${PROJECT_BINARY_DIR}/bin/${bin_to_lib} ABSOLUTE)
  foreach(folder ${c_folder} ${lib_folder})
    file(MAKE_DIRECTORY ${folder})
    file(CREATE_LINK ${HARKEN_CARRIED}/lib ${folder}/harken SYMBOLIC)
  endforeach()
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME harken-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Harken project")
set(CPACK_PACKAGE_DESCRIPTION "The command, the server, and the C and C++ libraries.")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/bundle.cmake)
set(CPACK_HARKEN_LIBDIR ${CMAKE_INSTALL_LIBDIR})
set(CPACK_HARKEN_ARCHITECTURE ${CMAKE_LIBRARY_ARCHITECTURE})

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION sound)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# What is loaded at run time, which dpkg-shlibdeps cannot see.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, libcurl4 | libcurl3-gnutls")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libportaudio2, libvulkan1")
include(CPack)

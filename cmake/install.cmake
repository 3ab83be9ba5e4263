# cmake --install: the kernels, and with the engine also its libraries, the command and the manual.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(libraries harken_kernels)
install(DIRECTORY kernels/include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

if(HARKEN_ENGINE)
  list(APPEND libraries harken harken_c)
  install(TARGETS harken_cli)
  install(DIRECTORY include/ TYPE INCLUDE)
  install(FILES README.md packaging/NOTICE TYPE DOC)
  install(DIRECTORY docs examples TYPE DOC)
  if(HARKEN_CARRIED)
    install(DIRECTORY ${HARKEN_CARRIED}/lib/ DESTINATION ${CMAKE_INSTALL_LIBDIR}/harken
            PATTERN pkgconfig EXCLUDE)
    install(DIRECTORY ${HARKEN_CARRIED}/licences TYPE DOC)
  endif()

  set(pkgconfig_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  file(RELATIVE_PATH pkgconfig_to_include ${pkgconfig_folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/harken.pc.in harken.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/harken.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    install(FILES packaging/harken.service DESTINATION lib/systemd/system)
    include(packaging/cpack.cmake)
  endif()
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/harken)
install(TARGETS ${libraries} EXPORT harken-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT harken-targets NAMESPACE harken:: DESTINATION ${package_folder})
write_basic_package_version_file(harken-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/harken-config.cmake ${PROJECT_BINARY_DIR}/harken-config-version.cmake
        DESTINATION ${package_folder})

# What is installed besides the targets, which each install themselves, and the Debian package.

include(CMakePackageConfigHelpers)

install(DIRECTORY include/sdt TYPE INCLUDE)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/sdt)
install(EXPORT sdt NAMESPACE sdt:: FILE sdtTargets.cmake DESTINATION ${package_directory})
# Every release keeps what earlier ones offered.
write_basic_package_version_file(sdtConfigVersion.cmake COMPATIBILITY AnyNewerVersion
                                 ARCH_INDEPENDENT)
install(FILES packaging/sdtConfig.cmake ${PROJECT_BINARY_DIR}/sdtConfigVersion.cmake
        DESTINATION ${package_directory})

# Relative to the .pc file, so that the prefix can be chosen when installing, and moved afterwards.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(name sdt sdt-provider sdt-compat)
  configure_file(packaging/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

if(NOT SDT_BUILD_TOOLS)
  return()
endif()

install(FILES cmake/SdtEditions.cmake DESTINATION ${package_directory})
install(DIRECTORY schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/sdt)
install(DIRECTORY kernel-scripts DESTINATION ${CMAKE_INSTALL_DATADIR}/sdt USE_SOURCE_PERMISSIONS
        PATTERN "*.[ch]" EXCLUDE PATTERN "*.txt" EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

# Man pages are made from --help, so the two cannot differ.
find_program(HELP2MAN help2man)
get_property(commands GLOBAL PROPERTY SDT_COMMANDS)
foreach(command IN LISTS commands)
  install(FILES packaging/completion.bash RENAME ${command}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  if(HELP2MAN AND NOT CMAKE_CROSSCOMPILING AND NOT SDT_SANITIZE)
    set(page ${PROJECT_BINARY_DIR}/man/${command}.1.gz)
    add_custom_command(OUTPUT ${page} DEPENDS ${command} packaging/make-man-page
      COMMAND ${PROJECT_SOURCE_DIR}/packaging/make-man-page $<TARGET_FILE:${command}> ${page} VERBATIM)
    add_custom_target(${command}-man ALL DEPENDS ${page})
    install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  endif()
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The sdt authors")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
      "Headers that put markers and switches into C and C++ programs, and commands that list,
attach, toggle and trace them.")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # Written here, since CPack's own scan takes the private agent for a public library.
  set(control ${PROJECT_BINARY_DIR}/debian)
  file(WRITE ${control}/shlibs "libsdt 0 sdt (>= ${PROJECT_VERSION})\n")
  file(WRITE ${control}/triggers "activate-noawait ldconfig\n")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
  # sdt-dtrace and `sdt-edition build` run the user's toolchain.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "binutils, gcc | c-compiler, libdebuginfod1")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, linux-perf")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
  include(CPack)
endif()

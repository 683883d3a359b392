sdt_module(dtrace_command USES sdt_base PRIVATE sdt_dtrace)

# sdt-dtrace finds the headers, and the link that gives it the name `dtrace`, relative to itself, so
# an installation can move. The build tree has the same layout.
set(alias_directory ${CMAKE_INSTALL_FULL_LIBEXECDIR}/sdt)
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH to_alias ${CMAKE_INSTALL_FULL_BINDIR} ${alias_directory})
file(RELATIVE_PATH to_command ${alias_directory} ${CMAKE_INSTALL_FULL_BINDIR}/sdt-dtrace)
target_compile_definitions(sdt_dtrace_command PRIVATE
  SDT_BIN_TO_HEADERS="${to_headers}" SDT_BIN_TO_ALIAS="${to_alias}")

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/sdt ${CMAKE_CURRENT_BINARY_DIR}/install)
file(CREATE_LINK ../../bin/sdt-dtrace ${PROJECT_BINARY_DIR}/libexec/sdt/dtrace SYMBOLIC)
if(NOT PROJECT_BINARY_DIR STREQUAL PROJECT_SOURCE_DIR)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
endif()
file(CREATE_LINK ${to_command} ${CMAKE_CURRENT_BINARY_DIR}/install/dtrace SYMBOLIC)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/install/ DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/sdt)

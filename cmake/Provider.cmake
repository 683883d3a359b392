# The header-only targets, which need nothing else installed.

add_library(sdt_provider INTERFACE)
add_library(sdt::provider ALIAS sdt_provider)
set_target_properties(sdt_provider PROPERTIES EXPORT_NAME provider)
target_include_directories(sdt_provider INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
install(TARGETS sdt_provider EXPORT sdt)

# Only targets that link this one get our <sys/sdt.h> in place of the system's.
add_library(sdt_compat INTERFACE)
add_library(sdt::compat ALIAS sdt_compat)
set_target_properties(sdt_compat PROPERTIES EXPORT_NAME compat)
target_include_directories(sdt_compat INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/sdt/compat>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/sdt/compat>)
target_link_libraries(sdt_compat INTERFACE sdt_provider)
install(TARGETS sdt_compat EXPORT sdt)

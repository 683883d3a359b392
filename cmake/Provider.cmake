# The header-only targets, which need nothing else installed.

add_library(sdt_provider INTERFACE)
add_library(sdt::provider ALIAS sdt_provider)
set_target_properties(sdt_provider PROPERTIES EXPORT_NAME provider)
target_include_directories(sdt_provider INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
install(TARGETS sdt_provider EXPORT sdt)

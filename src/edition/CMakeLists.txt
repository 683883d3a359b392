# sdt-edition carries the source of the start-up check, to compile it into users' programs.
set(check_directory ${PROJECT_SOURCE_DIR}/src/runtime/edition)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  ${check_directory}/cpu_check.c ${check_directory}/cpu_features.h)
file(READ ${check_directory}/cpu_features.h features)
file(READ ${check_directory}/cpu_check.c check)
string(REPLACE "#include \"cpu_features.h\"" "${features}" check "${check}")
file(CONFIGURE OUTPUT cpu_check.inc CONTENT "R\"source(@check@)source\"\n" @ONLY)

sdt_module(edition USES sdt_base PRIVATE sdt_code PkgConfig::libzstd Zydis::Zydis)
target_include_directories(sdt_edition PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# Each file in builtin/ becomes one {"provider", R"(text)"} row.
set(rows "")
foreach(provider libstdcxx postgresql python ruby)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS builtin/${provider}.d)
  file(READ builtin/${provider}.d text)
  string(APPEND rows "{\"${provider}\", R\"d(${text})d\"},\n")
endforeach()
file(CONFIGURE OUTPUT builtin_providers.inc CONTENT "@rows@" @ONLY)

sdt_module(signatures USES sdt_base sdt_site)
target_include_directories(sdt_signatures PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

sdt_module(dwarf USES sdt_elf
  PRIVATE PkgConfig::libdw PkgConfig::libelf PkgConfig::liblzma PkgConfig::libzstd ZLIB::ZLIB
          ${CMAKE_DL_LIBS})
target_include_directories(sdt_dwarf SYSTEM PRIVATE ${libdebuginfod_INCLUDE_DIRS})

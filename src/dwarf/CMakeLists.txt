sdt_module(dwarf USES sdt_elf PRIVATE PkgConfig::libdw PkgConfig::libelf ZLIB::ZLIB)

sdt_module(elf USES sdt_arch PRIVATE PkgConfig::libelf ${SDT_LIBIBERTY})

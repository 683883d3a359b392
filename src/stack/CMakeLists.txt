sdt_module(stack USES sdt_dwarf sdt_process PRIVATE sdt_hit PkgConfig::libdw)

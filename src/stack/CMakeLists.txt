sdt_module(stack USES sdt_dwarf sdt_hit sdt_process PRIVATE PkgConfig::libdw)

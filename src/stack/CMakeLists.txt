sdt_module(stack USES sdt_process PRIVATE PkgConfig::libdw)

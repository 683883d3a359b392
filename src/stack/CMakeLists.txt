sdt_module(stack USES sdt_elf_functions sdt_process PRIVATE PkgConfig::libdw)

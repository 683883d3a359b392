sdt_module(process USES sdt_elf)

sdt_module(code USES sdt_elf_functions PRIVATE Zydis::Zydis fmt::fmt)

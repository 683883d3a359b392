sdt_module(code USES sdt_dwarf PRIVATE Zydis::Zydis fmt::fmt)

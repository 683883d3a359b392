sdt_module(dtrace USES sdt_signatures)

sdt_module(dtrace SOURCES generate.cpp toolchain.cpp USES sdt_signatures)

sdt_module(trace USES sdt_base sdt_catalog)
add_subdirectory(kernel)
add_subdirectory(inprocess)

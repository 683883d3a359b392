sdt_module(source USES sdt_query)
add_subdirectory(kernel)
add_subdirectory(inprocess)
add_subdirectory(recording)

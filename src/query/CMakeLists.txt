sdt_module(query USES sdt_base sdt_catalog sdt_hit sdt_stack PRIVATE sdt_arch)

sdt_module(list_command USES sdt_catalog sdt_listing PRIVATE sdt_signatures)

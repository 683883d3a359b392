sdt_module(query USES sdt_base sdt_catalog)

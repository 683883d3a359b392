sdt_module(tracefs USES sdt_catalog)

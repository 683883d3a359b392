sdt_module(value USES sdt_site)

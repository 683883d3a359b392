sdt_module(site USES sdt_base)

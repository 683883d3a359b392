sdt_module(site USES sdt_base sdt_hit)

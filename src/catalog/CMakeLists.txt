sdt_module(catalog USES sdt_code sdt_process sdt_value)

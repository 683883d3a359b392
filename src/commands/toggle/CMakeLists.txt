sdt_module(toggle_command USES sdt_catalog sdt_report)

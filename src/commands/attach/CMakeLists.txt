sdt_module(attach_command USES sdt_tracefs sdt_report)

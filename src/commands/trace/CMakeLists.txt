sdt_module(trace_command USES sdt_base PRIVATE sdt_recording sdt_run sdt_signatures)

sdt_module(run USES sdt_source sdt_trace_report PRIVATE sdt_inprocess sdt_kernel sdt_recording)

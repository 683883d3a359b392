sdt_module(trace_command
  USES sdt_base
  PRIVATE sdt_annotate sdt_signatures sdt_trace sdt_trace_inprocess sdt_trace_kernel sdt_trace_report)

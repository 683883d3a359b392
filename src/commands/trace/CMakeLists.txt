sdt_module(trace_command
  USES sdt_base
  PRIVATE sdt_annotate sdt_signatures sdt_query sdt_inprocess sdt_kernel sdt_trace_report)

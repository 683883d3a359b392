sdt_module(trace_command
  SOURCES answers.cpp engines.cpp request.cpp status.cpp stop_signals.cpp trace.cpp
  USES sdt_base
  PRIVATE sdt_annotate sdt_signatures sdt_trace sdt_trace_inprocess sdt_trace_kernel sdt_trace_report)

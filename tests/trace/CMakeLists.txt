sdt_tests(trace
  SOURCES evaluator_test.cpp filter_test.cpp reports_test.cpp
  USES sdt_trace sdt_trace_report
  LABEL unit)

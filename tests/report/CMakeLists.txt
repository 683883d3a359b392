sdt_tests(report SOURCES reports_test.cpp USES sdt_trace_report LABEL unit)

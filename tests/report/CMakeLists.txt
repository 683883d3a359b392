sdt_tests(report SOURCES reports_test.cpp sums_test.cpp USES sdt_trace_report sdt_source LABEL unit)

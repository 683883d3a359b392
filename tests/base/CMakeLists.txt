sdt_tests(base SOURCES base_test.cpp USES sdt_report LABEL unit)

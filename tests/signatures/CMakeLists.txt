sdt_tests(signatures SOURCES signatures_test.cpp USES sdt_signatures LABEL unit)

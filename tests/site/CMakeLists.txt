sdt_tests(site SOURCES description_test.cpp operands_test.cpp USES sdt_site LABEL unit)

sdt_tests(query SOURCES filter_test.cpp histogram_test.cpp USES sdt_source LABEL unit)

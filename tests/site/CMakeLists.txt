sdt_tests(site SOURCES description_test.cpp USES sdt_site LABEL unit)

sdt_tests(hit SOURCES scopes_test.cpp totals_test.cpp USES sdt_source LABEL unit)

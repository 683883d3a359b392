sdt_tests(code SOURCES code_test.cpp USES sdt_tracefs sdt_catalog LABEL unit)

sdt_tests(unwinder SOURCES unwinder_test.cpp USES sdt_stack LABEL unit)

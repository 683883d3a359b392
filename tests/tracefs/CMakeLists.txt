sdt_tests(tracefs SOURCES tracefs_test.cpp USES sdt_tracefs LABEL unit)

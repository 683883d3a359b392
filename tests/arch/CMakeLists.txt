sdt_tests(arch SOURCES operands_test.cpp USES sdt_arch LABEL unit)

sdt_tests(switch SOURCES switch_set_test.cpp NEEDS switch_fixtures)

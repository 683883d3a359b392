sdt_tests(query SOURCES evaluator_test.cpp filter_test.cpp USES sdt_query LABEL unit)

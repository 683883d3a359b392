sdt_tests(packaging SOURCES packaging_test.cpp NEEDS products)

sdt_tests(operator
  SOURCES links_test.cpp surroundings_test.cpp
  USES sdt_process
  NEEDS sdt-dtrace sdt-edition sdt-list sdt-toggle sdt-trace troubles)

sdt_tests(operator
  SOURCES boot_test.cpp links_test.cpp surroundings_test.cpp
  USES sdt_process
  NEEDS sdt-dtrace sdt-edition sdt-list sdt-toggle sdt-trace switch_fixtures troubles)

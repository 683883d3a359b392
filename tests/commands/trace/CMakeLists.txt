sdt_tests(questions
  SOURCES doubts_test.cpp engines.cpp fleet_test.cpp questions_test.cpp reader_test.cpp
          recipes_test.cpp runs_test.cpp terminal_test.cpp traced_shop.cpp
  NEEDS sdt-trace questions_shop questions_tenant questions_thrower troubles)

sdt_tests(questions
  SOURCES answers_test.cpp doubts_test.cpp engines.cpp fleet_test.cpp live_test.cpp
          matching_test.cpp
          questions_test.cpp reader_test.cpp recipes_test.cpp recordings_test.cpp runs_test.cpp
          terminal_test.cpp traced_shop.cpp
  NEEDS sdt-list sdt-trace questions_relay questions_shop questions_tenant questions_thrower troubles)

sdt_tests(questions
  SOURCES answers_test.cpp budget_test.cpp calls_test.cpp pictures_test.cpp snapshots_test.cpp
          context_test.cpp doubts_test.cpp engines.cpp
          fleet_test.cpp live_test.cpp matching_test.cpp questions_test.cpp reader_test.cpp
          recordings_test.cpp runs_test.cpp spans_test.cpp terminal_test.cpp
          traced_shop.cpp tree_test.cpp
  NEEDS attaching_nested sdt-list sdt-trace questions_relay questions_server questions_shop
        questions_spiky questions_store
        questions_tails questions_tenant troubles)

sdt_tests(switch SOURCES switch_build_test.cpp switch_set_test.cpp switch_toggle_test.cpp
          USES sdt_process sdt_provider_test_support NEEDS sdt-toggle switch_fixtures)

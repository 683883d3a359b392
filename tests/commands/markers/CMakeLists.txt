sdt_tests(list SOURCES list_test.cpp resolver_test.cpp NEEDS sdt-list marker_fixtures)
sdt_tests(attach SOURCES attach_test.cpp attach_values_test.cpp toggle_test.cpp
          USES sdt_tracefs NEEDS sdt-attach sdt-toggle marker_fixtures)

if(TARGET function_fixtures)
  sdt_tests(functions
    SOURCES boundaries_test.cpp listing_test.cpp probing.cpp returns_test.cpp tracing_test.cpp
    USES sdt_catalog nlohmann_json::nlohmann_json
    NEEDS function_fixtures sdt-attach sdt-list sdt-trace)
endif()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  sdt_tests(values
    SOURCES ../catalog/arguments/building.cpp debug_data_test.cpp expressions_test.cpp
            gdb_test.cpp languages_test.cpp lines_test.cpp servers_test.cpp
    USES sdt_elf nlohmann_json::nlohmann_json
    NEEDS sdt-list sdt-trace)
endif()

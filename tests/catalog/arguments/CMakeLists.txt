if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  sdt_tests(arguments
    SOURCES building.cpp debug_files_test.cpp declarations_test.cpp generated_calls.cpp
            generated_calls_test.cpp generated_types.cpp placement_test.cpp
    USES sdt_elf nlohmann_json::nlohmann_json
    NEEDS sdt-list sdt-trace)
endif()

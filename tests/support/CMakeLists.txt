add_library(sdt_test_support STATIC environment.cpp main.cpp run.cpp scratch.cpp terminal.cpp tracefs.cpp)
target_include_directories(sdt_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(sdt_test_support PRIVATE ${SDT_WARNINGS})
target_link_libraries(sdt_test_support PUBLIC sdt_base GTest::gmock nlohmann_json::nlohmann_json)
set_source_files_properties(environment.cpp PROPERTIES COMPILE_DEFINITIONS
  "SDT_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";SDT_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")
target_compile_definitions(sdt_test_support PRIVATE SDT_LIBRARY_DIR="/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}")

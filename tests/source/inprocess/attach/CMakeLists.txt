if(NOT TARGET sdt_agent)
  return()
endif()

add_library(busy_server OBJECT busy_server.cpp)
target_compile_options(busy_server PRIVATE ${SDT_WARNINGS})
target_link_libraries(busy_server PUBLIC sdt_process sdt_test_support)

sdt_tests(attaching SOURCES attaching_test.cpp churn_test.cpp refusals_test.cpp USES busy_server
          NEEDS sdt-trace attaching_fixtures LABEL engine)
if(SDT_HOST STREQUAL x86_64)
  sdt_tests(whole_programs SOURCES whole_programs_test.cpp USES busy_server
            NEEDS sdt-trace function_fixtures)
endif()

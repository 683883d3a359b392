if(TARGET sdt_agent)
  sdt_tests(attaching
    SOURCES attaching_test.cpp busy_server.cpp churn_test.cpp refusals_test.cpp whole_programs_test.cpp
    USES sdt_process
    NEEDS sdt-trace attaching_fixtures function_fixtures LABEL engine)
endif()

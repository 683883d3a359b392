if(NOT TARGET sdt_agent)
  return()
endif()

sdt_tests(agent SOURCES agent_fixture.cpp children_test.cpp limits_test.cpp sandbox_test.cpp
          NEEDS sdt-trace agent_fixtures inprocess_fixtures LABEL engine)
sdt_tests(agreement SOURCES agent_fixture.cpp agreement_test.cpp NEEDS sdt-trace agent_fixtures
          LABEL engine)

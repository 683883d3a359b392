if(NOT TARGET sdt_agent)
  return()
endif()

sdt_tests(agent SOURCES agent_fixture.cpp children_test.cpp sandbox_test.cpp
          NEEDS sdt-trace agent_fixtures LABEL engine)
if(SDT_HOST STREQUAL x86_64)
  target_sources(agent_test PRIVATE limits_test.cpp)
  add_dependencies(agent_test inprocess_fixtures)
  sdt_tests(agreement SOURCES agent_fixture.cpp agreement_test.cpp NEEDS sdt-trace agent_fixtures
            LABEL engine)
endif()

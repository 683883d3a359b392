sdt_tests(routes SOURCES routes_test.cpp route_oracle.cpp USES sdt_inprocess LABEL unit)
if(TARGET sdt_agent)
  sdt_tests(patching SOURCES markers_test.cpp random_program.cpp random_programs_test.cpp
            USES sdt_elf NEEDS sdt-trace patching_fixtures LABEL engine)
endif()
